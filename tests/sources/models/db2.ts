import type { Platform } from '@/server/databases/db2/connection-url';
import { TailraceError } from '@/server/errors';
import type { Cell } from '@/server/sources/driver/session';
import {
  type Handler,
  hex,
  type ModelColumn,
  ModelServer,
  type ModelTable,
  type Row,
  type RowChange,
  splitList,
  type Statement,
  type Transaction,
  withoutLeadingZero,
  withScale,
} from './server';

interface Registration {
  table: ModelTable;
  /** Of the CD table. */
  columns: ModelColumn[];
  style: 'before-images' | 'delete-insert' | 'neither';
  state: string;
  low: string | null;
  rows: { commit: string; intent: string; operation: string; row: Row }[];
}

/** A row of IBMSNAP_PRUNE_SET, or with a table, of IBMSNAP_PRUNCNTL. */
interface Hold {
  qualifier: string;
  readerId: string;
  position: string;
  name?: string;
  mapId?: string;
}

interface Signal {
  subtype: string;
  input: string;
  position: string | null;
}

const CATALOGS = { luw: 'SYSCAT.', zos: 'SYSIBM.SYS', ibmi: 'QSYS2.SYS' };
const SPELLINGS: Record<Platform, Record<string, string>> = {
  luw: { CHAR: 'CHARACTER' },
  zos: { TIMESTAMP: 'TIMESTMP', VARCHAR: 'VARCHAR ', INTEGER: 'INTEGER ' },
  ibmi: { TIMESTAMP: 'TIMESTMP', DECIMAL: 'NUMERIC' },
};

/** Picks an expression's value as the driver gives it: decimals as JS numbers, and text up to its first NUL. */
function cellOf(expression: string, columns: ModelColumn[]): (row: Row) => Cell {
  const { name, type, scale = 0 } = columns.find((column) => expression.includes(`"${column.name}"`))!;
  const convert = (value: string): Cell => {
    if (expression.startsWith('CASE')) {
      return !value.includes('\0') ? null : expression.includes('HEX(') ? Buffer.from(value).toString('hex') : '?';
    }
    if (type === 'DECIMAL' && expression.startsWith('CAST')) return withoutLeadingZero(withScale(value, scale));
    if (!expression.endsWith('"')) return value;
    return /INT|DEC|DOUBLE/.test(type)
      ? Number(value)
      : type === 'REAL'
        ? Math.fround(Number(value))
        : value.split('\0')[0]!;
  };
  return (row) => (row[name] == null ? null : convert(row[name]));
}

/** SQL Replication, with a Capture program that lags by a seeded amount, and prunes as soon as it may. */
export class Db2Model extends ModelServer {
  readonly registrations = new Map<string, Registration>();
  sets: Hold[] = [];
  members: Hold[] = [];
  signals: Signal[] = [];
  running = true;
  prunes = true;
  journals = 1;
  cdHasCommit = true;
  /** On IBM i. */
  journalSignals = ['IBMSNAP_SIGNAL_APP_QSQJRN'];
  #unread: { position: string; changes: RowChange[]; signal?: Signal }[] = [];
  uows: [string, number, string, string][] = [];
  #log = 0x1000;
  #captured: string;
  #lastCommit: string;

  constructor(
    seed: number,
    readonly platform: Platform = 'luw',
  ) {
    super(seed);
    this.#captured = this.#lastCommit = this.#nextPosition();
  }

  register(name: string, style: Registration['style']): void {
    const table = this.table(name);
    this.registrations.set(name, { table, columns: [...table.columns], style, state: 'I', low: null, rows: [] });
  }

  capture(limit = Infinity): void {
    for (const { position, changes, signal } of this.#unread.splice(0, limit)) {
      this.#captured = position;
      // Whether a signal moves MAX_COMMITSEQ is not documented. IBM i has nothing else to go by.
      if (!signal || this.platform === 'ibmi') this.#lastCommit = position;
      if (signal) signal.position = position;
      const started = signal?.subtype === 'CAPSTART' && this.members.find(({ mapId }) => mapId === signal.input)!.name!;
      if (started) Object.assign(this.registrations.get(started)!, { state: 'A', low: position });
      if (changes.length > 0) this.uows.push([position, Date.now(), position.slice(-20), 'APP']);
      changes.forEach((change, at) => this.#store(position, at * 10, change));
    }
    for (const [name, registration] of this.prunes ? this.registrations : []) {
      const passed =
        this.members
          .filter((member) => member.name === name)
          .map(({ position }) => position)
          .sort()[0] ?? '';
      if (registration.rows[0] && registration.rows[0].commit <= passed) {
        registration.rows = registration.rows.filter(({ commit }) => commit > passed);
      }
    }
  }

  /** Retention pruning, which waits for no reader. */
  expire(): void {
    this.capture();
    for (const registration of this.registrations.values())
      Object.assign(registration, { low: this.#captured, rows: [] });
  }

  protected onCommit({ changes }: Transaction): void {
    this.#unread.push({ position: this.#nextPosition(), changes });
  }

  #nextPosition(): string {
    return hex((this.#log += 7), this.platform === 'ibmi' ? 20 : 32);
  }

  #store(commit: string, intent: number, { table, before, after }: RowChange): void {
    const registration = this.registrations.get(table.name);
    if (registration?.state !== 'A') return;
    const add = (operation: string, row: Row) =>
      registration.rows.push({ commit, intent: hex(intent++, commit.length), operation, row });
    if (before && after && registration.style !== 'delete-insert') {
      add('U', { ...Object.fromEntries(Object.entries(before).map(([name, value]) => [`X${name}`, value])), ...after });
      return;
    }
    if (before) add('D', before);
    if (after) add('I', after);
  }

  #cdColumns({ columns, style }: Registration): ModelColumn[] {
    const old = style === 'before-images' ? columns.map((column) => ({ ...column, name: `X${column.name}` })) : [];
    const free = old.filter(({ name }) => !columns.some((column) => column.name === name));
    return [...(this.cdHasCommit ? [{ name: 'IBMSNAP_COMMITSEQ', type: 'VARCHAR' }] : []), ...columns, ...free];
  }

  #find({ sql }: Statement): Pick<ModelTable, 'id' | 'columns' | 'key'> | undefined {
    if (!sql.includes(`FROM ${CATALOGS[this.platform]}`)) throw new TailraceError('prerequisite', 'Db2: SQL0204N');
    const [, schema, name = ''] = /SCHEMA_NAME = '(\w+)' AND TABLE_NAME = '(\w+)'/.exec(sql)!;
    if (schema === 'ASN') return { id: 1, key: [], columns: [{ name: 'SYNCHPOINT', type: 'VARCHAR', length: 16 }] };
    const registration = name.startsWith('CD') && this.registrations.get(name.slice(2));
    return registration ? { id: 2, key: [], columns: this.#cdColumns(registration) } : this.tables.get(name);
  }

  protected handlers(): Handler[] {
    const holds = (name: string | undefined) => (name === 'PRUNE_SET' ? 'sets' : 'members');
    const matching = ({ sql }: Statement) => {
      const equal = (column: string, value?: string) =>
        (new RegExp(`${column} = '([^']*)'`).exec(sql)?.[1] ?? value) === value;
      return ({ qualifier, readerId, name }: Hold) =>
        !sql.includes(' DAYS') &&
        equal('APPLY_QUAL', qualifier) &&
        equal('SET_NAME', readerId) &&
        equal('SOURCE_TABLE', name);
    };
    const range = (sql: string) => {
      const [, after, through] = /SEQ > X'(\w+)' AND \S+ <= X'(\w+)'/.exec(sql)!;
      return (commit: string) => commit > after! && commit <= through!;
    };
    const first = <Item>(sql: string, items: Item[]) => items.slice(0, Number(/FETCH FIRST (\d+)/.exec(sql)![1]));
    return [
      [/WHERE 1 = 0$|^SET CURRENT LOCK|^LOCK TABLE/, () => []],
      [/LIKE 'IBMSNAP!_SIGNAL/, () => this.journalSignals.map((name) => ({ name }))],
      [/CURRENT SERVER/, () => [{ name: 'SHOP' }]],
      [/IBMSNAP_CAPPARMS/, () => [{ minutes: 10_080 }]],
      [
        /IBMSNAP_RESTART/,
        () => {
          if (this.running && !this.random.oneIn(3)) this.capture(1 + this.random.below(500));
          return Array.from({ length: this.journals }, () => ({ position: this.#lastCommit, global: this.#captured }));
        },
      ],
      [
        /\.IBMSNAP_REGISTER r/,
        () =>
          [...this.registrations].map(([name, { table, columns, style, state, low }]) => ({
            schema: 'APP',
            name,
            cdSchema: 'APP',
            cdName: `CD${name}`,
            state,
            stateInfo: state === 'S' ? 'ASN0011E' : null,
            low,
            beforePrefix: style === 'before-images' ? 'X' : null,
            splitsUpdates: style === 'delete-insert' ? 'Y' : 'N',
            version: `${table.version} ${columns.length}`,
          })),
      ],
      [
        /ORDER BY 1, 2$/,
        () => [
          { schema: 'ASN', name: 'IBMSNAP_REGISTER' },
          { schema: 'SYSIBM', name: 'SYSTABLES' },
          ...[...this.tables.keys(), ...[...this.registrations.keys()].map((name) => `CD${name}`)].map((name) => ({
            schema: 'APP',
            name,
          })),
        ],
      ],
      [/CONTROLS WHERE ENABLE/, () => (this.hasRowPolicies ? [{}] : [])],
      [
        /AS "created"/,
        (statement) =>
          [this.#find(statement)].flatMap((table) => (table ? { rows: -1, created: `${table.id}`, logged: 1 } : [])),
      ],
      [
        /AS "keyPlace"/,
        (statement) => {
          const { columns, key } = this.#find(statement)!;
          return columns.map(({ name, type, length, precision, scale = 0, notNull }) => ({
            name,
            typeName: SPELLINGS[this.platform][type] ?? type.replace(' FOR BIT DATA', ''),
            length: length ?? precision ?? 4,
            scale,
            codePage: /CHAR$/.test(type) ? 1208 : 0,
            nulls: notNull ? 'N' : 'Y',
            keyPlace: key.indexOf(name) + 1 || null,
          }));
        },
      ],
      [
        /^INSERT INTO "ASN"."?IBMSNAP_SIGNAL(\w*).*'\w+', '(\w+)', '(\w+)', 'P'/,
        ({ parts: [journal, subtype, input] }) => {
          if (this.platform === 'ibmi' && subtype !== 'CAPSTART' && !journal) return;
          const signal = { subtype: subtype!, input: input!, position: null };
          this.signals.push(signal);
          this.#unread.push({ position: this.#nextPosition(), changes: [], signal });
        },
      ],
      [
        /^SELECT .*IBMSNAP_SIGNAL.*INPUT_IN = '(\w+)'/,
        ({ parts }) => this.signals.filter(({ input }) => input === parts[0]),
      ],
      [
        /^DELETE .*IBMSNAP_SIGNAL.*INPUT_IN = '(\w+)'/,
        ({ parts }) => void (this.signals = this.signals.filter(({ input }) => input !== parts[0])),
      ],
      [
        /^INSERT INTO "ASN".IBMSNAP_(PRUN\w+) .* VALUES \('TAILRACE', '(\w{1,18})', '([\w-]{1,18})', CURRENT TIMESTAMP, X'(\w+)'(?:, 'APP', '(\w+)'.* '(\d+)')?\)$/,
        ({ parts: [table, qualifier, readerId, position, name, mapId] }) => {
          if (mapId && this.members.some((member) => member.mapId === mapId))
            throw new TailraceError('busy', 'Db2: SQL0803N');
          this[holds(table)].push({ qualifier: qualifier!, readerId: readerId!, position: position!, name, mapId });
        },
      ],
      [
        /^UPDATE "ASN".IBMSNAP_(PRUN\w+) SET SYNCHPOINT = X'(\w+)'/,
        (statement) => {
          const [table, position = ''] = statement.parts;
          for (const hold of this[holds(table)].filter(matching(statement)))
            if (hold.position < position) hold.position = position;
        },
      ],
      [
        /^DELETE FROM "ASN".IBMSNAP_(PRUN\w+)/,
        (statement) =>
          void (this[holds(statement.parts[0])] = this[holds(statement.parts[0])].filter(
            (hold) => !matching(statement)(hold),
          )),
      ],
      [
        /FROM "ASN".IBMSNAP_(PRUN\w+)/,
        (statement) =>
          this[holds(statement.parts[0])]
            .filter(matching(statement))
            .map((hold) => ({ ...hold, schema: 'APP', cdSchema: 'APP', cdName: `CD${hold.name}` })),
      ],
      [
        /c\.IBMSNAP_OPERATION(?: END)?, (.*) FROM "APP"\."CD(\w+)" c WHERE/,
        ({ sql, parts: [list, name] }) => {
          const registration = this.registrations.get(name!)!;
          const cells = splitList(list!).map((expression) => cellOf(expression, this.#cdColumns(registration)));
          const [, own, passed] = /SEQ = X'(\w+)' AND \S+ > X'(\w+)'/.exec(sql) ?? [];
          const isInRange = own ? undefined : range(sql);
          const rows = registration.rows.filter(
            ({ commit, intent }) => isInRange?.(commit) ?? (commit === own && intent > passed!),
          );
          const committed = sql.includes('EXISTS') && new Set(this.uows.map(([commit]) => commit));
          return first(sql, rows).map(({ commit, intent, operation, row }) => [
            commit,
            intent,
            !committed || committed.has(commit) ? operation : null,
            ...cells.map((cell) => cell(row)),
          ]);
        },
      ],
      [
        /FROM "ASN".IBMSNAP_UOW/,
        ({ sql }) =>
          ((isInRange) =>
            first(
              sql,
              this.uows.filter(([commit]) => isInRange(commit)),
            ))(range(sql)),
      ],
      [/^SELECT (.*) FROM "APP"\."(\w+)" FOR READ ONLY WITH CS$/, (statement) => this.#load(statement)],
    ];
  }

  *#load({ parts: [list, name] }: Statement): Generator<Cell[]> {
    const table = this.table(name!);
    const cells = splitList(list!).map((expression) => cellOf(expression, table.columns));
    for (const row of this.scan(table)) yield cells.map((cell) => cell(row));
  }
}
