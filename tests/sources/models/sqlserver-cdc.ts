import { type Handler, hex, type ModelColumn, type ModelTable, type Row, splitList, type Statement } from './server';
import { cellOf, type LoggedCommit, lsnText, SqlServerModel } from './sqlserver';

interface ChangeRow {
  lsn: string;
  command: number;
  sequence: Buffer;
  operation: number;
  mask: Buffer;
  row: Row;
}

interface Instance {
  id: number;
  name: string;
  table: ModelTable;
  columns: ModelColumn[];
  low: string;
  rows: ChangeRow[];
}

const COMMITS_PER_SCAN = 500;
const timeText = (ms: number) => new Date(ms).toISOString().slice(0, 23).replace('T', ' ');

/** Change data capture, with a job that lags by a seeded amount. */
export class CdcModel extends SqlServerModel {
  instances: Instance[] = [];
  mapping: Pick<LoggedCommit, 'lsn' | 'timeMs'>[] = [];
  #lastScan?: { scan: string; scanStart: string; scanCommits: number };

  enable(name: string, instance = `dbo_${name}`): void {
    const [table, low] = [this.table(name), this.nextLsn()];
    this.instances.push({ id: this.newId(), name: instance, table, columns: [...table.columns], low, rows: [] });
    this.unread.push({ lsn: low, timeMs: this.nowMs(), changes: [] });
  }

  disable(instance: string): void {
    this.instances = this.instances.filter(({ name }) => name !== instance);
  }

  /** One scan of the log. */
  capture(limit = Infinity): void {
    const scanStart = timeText(this.nowMs());
    const commits = this.unread.splice(0, limit);
    for (const { lsn, timeMs, changes } of commits) {
      this.mapping.push({ lsn, timeMs });
      changes.forEach(({ table, before, after }, at) => {
        for (const instance of this.instances) {
          if (instance.table === table && instance.low <= lsn)
            instance.rows.push(...rowsOf(instance, lsn, at + 1, before, after));
        }
      });
    }
    this.#lastScan = { scan: `${this.newId()}`, scanStart, scanCommits: commits.length };
  }

  /** Raises the low ends and then deletes, leaving nothing from before the call. */
  cleanUp(): void {
    this.commit({ changes: [], savepoint: 0 });
    this.capture();
    const { lsn: low } = this.mapping.at(-1)!;
    for (const instance of this.instances) Object.assign(instance, { low, rows: [] });
    this.mapping = this.mapping.slice(-1);
  }

  #lag(): void {
    if (this.running && !this.random.oneIn(3)) this.capture(1 + this.random.below(COMMITS_PER_SCAN));
  }

  protected override handlers(): Handler[] {
    const inRange = ({ values }: Statement) => {
      const [after, through] = [lsnText(values.after), lsnText(values.through)];
      return ({ lsn }: { lsn: string }) => lsn > after && lsn <= through;
    };
    return [
      [/fn_cdc_get_max_lsn/, () => (this.#lag(), [{ lsn: this.mapping.at(-1)?.lsn ?? null }])],
      [
        /AS \[commitTime\]/,
        () => {
          this.#lag();
          const last = this.mapping.at(-1);
          const scan = this.#lastScan ?? { scan: null, scanStart: null, scanCommits: null };
          return [{ now: timeText(this.nowMs()), ...scan, commitTime: last ? timeText(last.timeMs) : null }];
        },
      ],
      [/AS \[idleSeconds\]/, () => [{ idleSeconds: this.running ? 0 : 3600, errors: 0 }]],
      [/FROM msdb\.dbo\.cdc_jobs/, () => [{ minutes: 4320 }]],
      [
        /FROM cdc\.change_tables/,
        () =>
          this.instances.map(({ id, name, table, low }) => ({
            name,
            changeTableId: id,
            sourceId: table.id,
            low,
            allowsSwitch: true,
            version: `${table.version}`,
            sourceSchema: 'dbo',
            sourceName: table.name,
          })),
      ],
      [
        /FROM cdc\.captured_columns/,
        ({ values }) =>
          this.#instance(values.id)!.columns.map((column, at) => ({
            id: this.columnId(column),
            name: column.name,
            ordinal: at + 1,
          })),
      ],
      [
        /FROM sys\.columns/,
        ({ values }) => {
          const columns = this.#instance(values.id)?.columns.concat({ name: '__$command_id', type: 'int' });
          return this.describeColumns(columns ? { columns, key: [] } : this.tableWithId(values.id)!);
        },
      ],
      [
        /lsn_time_mapping WHERE start_lsn = /,
        ({ values }) => this.mapping.filter(({ lsn }) => lsn === lsnText(values.position)),
      ],
      [
        /FROM cdc\.lsn_time_mapping/,
        (statement) =>
          this.mapping
            .filter(inRange(statement))
            .slice(0, statement.values.limit as number)
            .map(({ lsn, timeMs }) => [lsn, timeMs, lsn.slice(-8), null]),
      ],
      [
        /c\.\[__\$update_mask\], (.*) FROM cdc\.\[(\w+)_CT\] c WHERE/,
        (statement) => {
          const { parts, values } = statement;
          const { rows, columns } = this.instances.find(({ name }) => name === parts[1])!;
          const cells = splitList(parts[0]!).map((expression) => cellOf(expression, columns));
          return rows
            .filter(values.commit ? following(statement) : inRange(statement))
            .slice(0, values.limit as number)
            .map(({ lsn, command, sequence, operation, mask, row }) => [
              lsn,
              command,
              sequence,
              operation,
              mask,
              ...cells.map((cell) => cell(row)),
            ]);
        },
      ],
      ...super.handlers(),
    ];
  }

  #instance(id: unknown): Instance | undefined {
    return this.instances.find((instance) => instance.id === id);
  }
}

function following({ values }: Statement): (row: ChangeRow) => boolean {
  const commit = lsnText(values.commit);
  return ({ lsn, command, sequence, operation }) =>
    lsn === commit &&
    (command - (values.command as number) ||
      sequence.compare(values.sequence as Buffer) ||
      operation - (values.operation as number)) > 0;
}

function rowsOf({ columns }: Instance, lsn: string, command: number, before?: Row, after?: Row): ChangeRow[] {
  const isChanged = ({ name }: ModelColumn) => !before || !after || (before[name] ?? null) !== (after[name] ?? null);
  const bits = columns.reduce((sum, column, at) => (isChanged(column) ? sum | (1n << BigInt(at)) : sum), 0n);
  const mask = Buffer.from(hex(bits, 2 * Math.ceil(columns.length / 8)), 'hex');
  // It runs against the commands, since Microsoft says not to order by it.
  const sequence = Buffer.from(hex(1e9 - command, 20), 'hex');
  const unlogged = columns.filter(
    (column) => /^(n?text|image)$/.test(column.type) || (column.length === -1 && !isChanged(column)),
  );
  const old = before && { ...before, ...Object.fromEntries(unlogged.map(({ name }) => [name, null])) };
  const images: [number, Row | undefined][] =
    old && after
      ? [
          [3, old],
          [4, after],
        ]
      : [old ? [1, old] : [2, after]];
  return bits === 0n ? [] : images.map(([operation, row]) => ({ lsn, command, sequence, operation, mask, row: row! }));
}
