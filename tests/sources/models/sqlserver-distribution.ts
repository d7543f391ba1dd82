import {
  type Handler,
  type ModelColumn,
  type ModelTable,
  type Row,
  type RowChange,
  type Statement,
  withScale,
} from './server';
import { lsnText, SqlServerModel } from './sqlserver';

export interface Command {
  article: number;
  type: number;
  text: string;
  /** Its text values, as the stored command holds them. */
  stored?: string;
}

interface Distributed {
  lsn: string;
  timeMs: number;
  minutes: number;
  commands: Command[];
}

/** Transactional replication, with a Log Reader Agent that lags by a seeded amount. */
export class DistributionModel extends SqlServerModel {
  transactions: Distributed[] = [{ lsn: this.nextLsn(), timeMs: this.nowMs(), minutes: 0, commands: [] }];
  styles = { update: 'XCALL', delete: 'XCALL' };
  /** Which of the two a real server does is not documented. */
  doublesQuotes = true;
  retentionHours = 24;
  /** A real server cuts a command at 1024 characters. */
  pieceLength = 70;
  articleFacts: Record<string, object> = {};
  readonly #tokens: string[] = [];

  capture(limit = Infinity): void {
    for (const { lsn, timeMs, changes } of this.unread.splice(0, limit)) {
      this.transactions.push({ lsn, timeMs, minutes: 0, commands: changes.map((change) => this.#command(change)) });
    }
  }

  /** Adds a transaction of commands as they are given. */
  distribute(...commands: Command[]): void {
    this.capture();
    this.transactions.push({ lsn: this.nextLsn(), timeMs: this.nowMs(), minutes: 0, commands });
  }

  /** Stops halfway: the commands are gone, but not yet their transactions. */
  cleanUp(): void {
    this.capture();
    for (const transaction of this.transactions)
      Object.assign(transaction, { minutes: this.retentionHours * 60 + 1, commands: [] });
  }

  #lag(): void {
    if (this.running && !this.random.oneIn(3)) this.capture(1 + this.random.below(500));
  }

  #command({ table, before, after }: RowChange): Command {
    const { columns } = table;
    const key = columns.filter(({ name }) => table.key.includes(name));
    const list = (row: Row, of = columns) => of.map((column) => this.#literal(column, row[column.name]));
    const changed = columns.map(({ name }) => before?.[name] !== after?.[name]);
    const bitmap = Buffer.alloc(Math.ceil(columns.length / 8));
    changed.forEach((is, at) => (bitmap[at >> 3]! |= Number(is) << (at & 7)));
    const { update, delete: remove } = this.styles;
    let given: string[];
    if (!before) given = list(after!);
    else if (!after) given = list(before, remove === 'XCALL' ? columns : key);
    else if (update === 'XCALL') given = [...list(before), ...list(after)];
    else {
      const values = list(after).map((value, at) => (update === 'SCALL' && !changed[at] ? '' : value));
      given = [...values, ...list(before, key), ...(update === 'CALL' ? [] : [`0x${bitmap.toString('hex')}`])];
    }
    const text = `{CALL [dbo].[sp_MS${!before ? 'ins' : after ? 'upd' : 'del'}_dbo${table.name}] (${given.join(',')})}`;
    return {
      article: table.id,
      type: 30,
      text,
      stored: [before, after].flatMap((row) => Object.values(row ?? {})).join('\0'),
    };
  }

  #literal({ type, scale = 0 }: ModelColumn, value: string | null | undefined): string {
    if (value == null) return 'NULL';
    if (!type.endsWith('char')) return type === 'decimal' ? withScale(value, scale) : value;
    return `${type.startsWith('n') ? 'N' : ''}'${this.doublesQuotes ? value.replaceAll("'", "''") : value}'`;
  }

  #article({ id, name, version }: ModelTable): object {
    const call = (style: string, verb: string) => `${style} [sp_MS${verb}_dbo${name}]`;
    const calls = {
      insert: call('CALL', 'ins'),
      update: call(this.styles.update, 'upd'),
      delete: call(this.styles.delete, 'del'),
    };
    return { id, objectId: id, name, ...calls, version: `${version}`, whole: 1, ...this.articleFacts[name] };
  }

  /** With the number of each piece's row in MSrepl_commands. */
  *#pieces({ commands }: Distributed): Generator<[command: Command, id: number, text: string, partial: boolean]> {
    let id = 0;
    for (const command of commands) {
      for (let from = 0; from < command.text.length; from += this.pieceLength) {
        yield [
          command,
          ++id,
          command.text.slice(from, from + this.pieceLength),
          from + this.pieceLength < command.text.length,
        ];
      }
    }
  }

  *#browse({ values }: Statement): Generator<unknown[]> {
    const [low, high] = [values.after, values.through].map((bound) => (bound as string).slice(2)) as [string, string];
    for (const transaction of this.transactions.filter(({ lsn }) => lsn >= low && lsn <= high)) {
      for (const [{ article, type }, id, text, partial] of this.#pieces(transaction)) {
        yield [Buffer.from(transaction.lsn, 'hex'), null, null, article, type, partial, 0, null, null, null, text, id];
      }
    }
  }

  protected override handlers(): Handler[] {
    return [
      [/^SELECT DB_NAME\(\)/, () => [{ name: this.facts.name }]],
      [/IS_MEMBER/, () => [{ owner: 1 }]],
      [/FROM dbo\.MSpublisher_databases/, ({ values }) => (values.publication === 'shop' ? [{ id: 1 }] : [])],
      [/MSdistributiondbs/, () => [{ hours: this.retentionHours }]],
      [/FROM dbo\.sysarticles/, () => [...this.tables.values()].map((table) => this.#article(table))],
      [
        /FROM dbo\.sysarticlecolumns/,
        ({ values }) => this.tableWithId(values.id)!.columns.map((column) => ({ id: this.columnId(column) })),
      ],
      [
        /sp_posttracertoken/,
        () => {
          this.commit({ changes: [], savepoint: 0 });
          return [{ id: this.#tokens.push(this.unread.at(-1)!.lsn) }];
        },
      ],
      [
        /MStracer_tokens/,
        ({ values }) => (
          this.#lag(),
          this.#tokens[(values.id as number) - 1]! <= this.transactions.at(-1)!.lsn ? [{}] : []
        ),
      ],
      [/ORDER BY xact_seqno DESC/, () => (this.#lag(), [{ position: this.transactions.at(-1)!.lsn }])],
      [
        /^SELECT TOP \(2\)/,
        ({ values }) => {
          const after = lsnText(values.after);
          const at = this.transactions.findIndex(({ lsn }) => lsn >= after);
          return this.transactions.slice(at, at + 2).map(({ lsn, minutes }) => ({ position: lsn, minutes }));
        },
      ],
      [
        /FROM dbo\.MSrepl_transactions/,
        ({ values }) => {
          const [after, through] = [lsnText(values.after), lsnText(values.through)];
          const found = this.transactions.filter(({ lsn }) => lsn > after && lsn <= through);
          return found.slice(0, values.limit as number).map(({ lsn, timeMs }) => [lsn, timeMs, null, null]);
        },
      ],
      [/^EXEC sp_browsereplcmds/, (statement) => this.#browse(statement)],
      [
        /FROM dbo\.MSrepl_commands/,
        ({ values }) => {
          const transaction = this.transactions.find(({ lsn }) => lsn === lsnText(values.commit))!;
          const [command] = [...this.#pieces(transaction)].find(([, id]) => id === values.firstId)!;
          return [{ command: Buffer.from(command.stored ?? '', 'utf16le') }];
        },
      ],
      ...super.handlers(),
    ];
  }
}
