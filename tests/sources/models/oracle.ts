import { OracleError } from '@/server/databases/oracle/errors';
import { oracleCell, redoText } from './oracle-text';
import {
  applyTo,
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
} from './server';

export interface Redo {
  code: number;
  table?: ModelTable;
  /** A function is rendered when it is mined, with that day's catalogue. */
  sql?: string | (() => string);
  rowId?: string;
  undo?: boolean;
  container?: string;
}

interface RedoRecord extends Redo {
  scn: bigint;
  serial: number;
  slot: number;
  sequence: number;
  address: string;
}

interface Log {
  sequence: number;
  first: bigint;
  next?: bigint;
  records: RedoRecord[];
  gone?: boolean;
  thread?: number;
}

interface Owner {
  slot: number;
  sequence: number;
  start: bigint;
  /** Redo that has its SCN but has not left the session. */
  strand?: RedoRecord[];
}

const NO_ADDRESS = ' 0x000000.00000000.0000 ';
const UNKNOWN_SEQUENCE = 0xffff_ffff;
export const rowIdOf = (rowNumber: number) => `AAAR${rowNumber}`.padEnd(18, 'x');

/** A pluggable database whose redo comes late, out of SCN order, in pieces, and across log switches. */
export class OracleModel extends ModelServer {
  facts = {
    databaseId: '2885531904',
    incarnation: '1',
    containerId: 3,
    container: 'SHOP',
    user: 'C##CDC',
    logMode: 'ARCHIVELOG',
    role: 'PRIMARY',
    minimalLogging: 'YES',
    allColumnLogging: 'NO',
    forceLogging: 'NO',
    threads: 1,
    timeZone: '+00:00',
    characterSet: 'AL32UTF8',
    nationalCharacterSet: 'AL16UTF16',
  };
  tableFacts: Record<string, object> = {};
  /** Past what a JS number holds. */
  scn = 2n ** 60n;
  logs: Log[] = [{ sequence: 1, first: 1n, records: [] }];
  recordsPerLog = 150;
  /** A real server cuts SQL_REDO at 4000 bytes. */
  pieceLength = 90;
  /** The mining queries that are to fail halfway. */
  failingQueries = 0;
  commitsShareScn = false;
  readonly #owners = new Map<Transaction, Owner>();
  readonly #sequences: number[] = [];
  readonly #history: { scn: bigint; changes: RowChange[] }[] = [];
  #unwritten: RedoRecord[] = [];
  #serial = 0;

  /** Writes a record, as a statement of this transaction would. */
  log(transaction: Transaction, redo: Redo): void {
    const owner = this.#owners.get(transaction) ?? this.#begin(transaction);
    if (this.random.oneIn(2) && !this.commitsShareScn) this.scn++;
    const sequence = (redo.undo || redo.code === 36) && this.random.oneIn(2) ? UNKNOWN_SEQUENCE : owner.sequence;
    const record = { ...redo, scn: this.scn, serial: this.#serial++, slot: owner.slot, sequence, address: '' };
    (owner.strand ?? this.#unwritten).push(record);
  }

  /** Commits these records as one transaction. */
  transact(...records: Redo[]): void {
    const transaction = { changes: [], savepoint: 0 };
    for (const redo of records) this.log(transaction, redo);
    this.commit(transaction);
  }

  ddl(name: string, sql: string, columns?: (columns: ModelColumn[]) => ModelColumn[]): void {
    const table = this.table(name);
    if (columns) [table.columns, table.version] = [columns(table.columns), table.version + 1];
    const truncated = /^truncate/i.test(sql) ? [...table.rows.keys()] : [];
    const transaction = { changes: truncated.map((rowNumber) => ({ table, rowNumber })), savepoint: 0 };
    this.log(transaction, { code: 5, table, sql });
    this.commit(transaction);
  }

  switchLog(): void {
    for (const { strand } of this.#owners.values()) this.#unwritten.push(...(strand?.splice(0) ?? []));
    this.#write();
    const last = this.logs.at(-1)!;
    last.next = ++this.scn;
    this.logs.push({ sequence: last.sequence + 1, first: last.next, records: [] });
  }

  loseLogs(): void {
    this.switchLog();
    this.logs = this.logs.slice(-1);
  }

  protected override onChange(transaction: Transaction, { table, rowNumber, before, after }: RowChange): void {
    const { columns, version } = table;
    const sql = () => redoText(table.name, columns, before, after, version !== table.version);
    const redo = { code: !before ? 1 : after ? 3 : 2, table, sql, rowId: rowIdOf(rowNumber) };
    this.log(transaction, redo);
    // Another pluggable database has a table of the same name, and uses the same transaction ids.
    if (this.random.oneIn(20)) this.log(transaction, { ...redo, container: 'OTHER' });
  }

  protected override onUndo(transaction: Transaction, { table, rowNumber, before, after }: RowChange): void {
    const sql = `delete from "APP"."${table.name}" where ROWID = '${rowIdOf(rowNumber)}'`;
    this.log(transaction, { code: !before ? 2 : after ? 3 : 1, table, sql, rowId: rowIdOf(rowNumber), undo: true });
  }

  protected override onRollback(transaction: Transaction): void {
    this.#end(transaction, 36);
  }

  protected onCommit(transaction: Transaction): void {
    this.#end(transaction, 7);
  }

  #begin(transaction: Transaction): Owner {
    const taken = new Set([...this.#owners.values()].map(({ slot }) => slot));
    let slot = 0;
    while (taken.has(slot)) slot++;
    const sequence = (this.#sequences[slot] = (this.#sequences[slot] ?? 0) + 1);
    const owner = { slot, sequence, start: ++this.scn, strand: this.random.oneIn(2) ? [] : undefined };
    this.#owners.set(transaction, owner);
    this.log(transaction, { code: 6 });
    return owner;
  }

  #end(transaction: Transaction, code: number): void {
    if (!this.#owners.has(transaction)) return;
    if (!this.commitsShareScn) this.scn++;
    this.log(transaction, { code });
    if (code === 7) this.#history.push({ scn: this.scn, changes: transaction.changes });
    this.#unwritten.push(...(this.#owners.get(transaction)!.strand ?? []));
    this.#owners.delete(transaction);
    // A commit can have its SCN, and be seen by queries, before its record is in the file.
    if (this.random.oneIn(2)) this.#write();
    if (this.logs.at(-1)!.records.length >= this.recordsPerLog) this.switchLog();
  }

  /** Several buffers go out in one write, so its records are not in SCN order. */
  #write(): void {
    const log = this.logs.at(-1)!;
    for (const record of this.#unwritten.sort((a, b) => (b.slot % 2) - (a.slot % 2))) {
      const address = ` 0x${hex(log.sequence, 6)}.${hex(log.records.length + 2, 8)}.0010 `.toLowerCase();
      record.address = record.code === 36 && this.random.oneIn(4) ? NO_ADDRESS : address;
      log.records.push(record);
    }
    this.#unwritten = [];
  }

  protected handlers(): Handler[] {
    const listed = ({ sequence, first, next, thread = 1 }: Log, file: string) => ({
      thread,
      sequence,
      file: `${file}${sequence}`,
      first: hex(first, 16),
      next: next ? hex(next, 16) : null,
    });
    const reaches =
      ({ values }: Statement) =>
      (log: Log) =>
        !log.next || log.next >= BigInt(values.low as string);
    const added = (state: Statement['state']) => (state.logs ??= []) as Log[];
    return [
      [/^ALTER SESSION SET CONTAINER/, ({ state }) => void (state.root = true)],
      [/^ALTER SESSION|WHERE 1 = 0$|^BEGIN IF FALSE/, () => []],
      [/FROM all_policies/, () => (this.hasRowPolicies ? [{ exemption: 'EXEMPT ACCESS POLICY' }] : [])],
      [/FROM session_privs/, () => [{}]],
      [/AS "databaseId"/, () => [this.facts]],
      [/current_scn/, () => [{ scn: hex(++this.scn, 16) }]],
      [
        /FROM v\$transaction/,
        () => [{ scn: [...this.#owners.values()].map(({ start }) => hex(start, 16)).sort()[0] ?? null }],
      ],
      [/COMMIT WRITE IMMEDIATE WAIT/, () => this.#write()],
      [/JOIN all_users/, () => [...this.tables.keys()].map((name) => ({ schema: 'APP', name }))],
      [/FROM all_tables/, ({ values }) => this.#describeTable(values.name as string)],
      [/FROM all_tab_cols/, ({ values }) => this.#describeColumns(this.table(values.name as string))],
      [
        /FROM all_objects/,
        () => [...this.tables.values()].map(({ id, name }) => ({ schema: 'APP', name, id: `${id}` })),
      ],
      [
        /FROM v\$log /,
        (statement) =>
          this.logs
            .slice(-2)
            .filter(reaches(statement))
            .map((log) => listed(log, 'online')),
      ],
      [
        /FROM v\$archived_log/,
        (statement) =>
          this.logs
            .slice(0, -1)
            .filter(reaches(statement))
            .map((log) => listed(log, 'archived')),
      ],
      [
        /ADD_LOGFILE/,
        ({ values, state }) => {
          const log = this.logs.find(({ sequence }) => sequence === Number(/\d+/.exec(values.name as string)![0]));
          if (!log || log.gone) throw new OracleError(1284, 'ORA-01284: file cannot be opened');
          if (!state.root)
            throw new OracleError(65040, 'ORA-65040: operation not allowed from within a pluggable database');
          if (added(state).includes(log)) throw new OracleError(1289, 'ORA-01289: cannot add duplicate logfile');
          added(state).push(log);
        },
      ],
      [/START_LOGMNR/, ({ values, state }) => void (state.range = [values.low, values.high])],
      [/END_LOGMNR/, ({ state }) => void (state.logs = [])],
      [/FROM v\$logmnr_logs/, ({ state }) => added(state).map(({ sequence }) => ({ sequence }))],
      [/FROM v\$logmnr_contents/, (statement) => this.#mine(statement, added(statement.state))],
      [
        /^SELECT (.*) FROM "APP"\."(\w+)" AS OF SCN (\d+)(?: a WHERE "(\w+)" = '(\w+)')?$/,
        (statement) => this.#flashback(statement),
      ],
    ];
  }

  #describeTable(name: string): object[] {
    const table = this.tables.get(name);
    const facts = { estimatedRows: null, iotType: null, logging: 'YES', logGroups: 1, ...this.tableFacts[name] };
    return table ? [{ objectId: `${table.id}`, ...facts }] : [];
  }

  #describeColumns({ columns, key }: ModelTable): object[] {
    return columns.map(({ name, type, length = 0, precision = null, scale = null, notNull }, at) => ({
      name,
      dataType: type,
      precision,
      scale,
      bytes: length,
      characters: length,
      nullable: notNull ? 'N' : 'Y',
      segment: at + 1,
      captured: 1,
      keyPosition: key.indexOf(name) + 1 || null,
    }));
  }

  *#mine({ sql, values, state }: Statement, logs: Log[]): Generator<unknown[]> {
    const [start, end] = (state.range as string[]).map(BigInt) as [bigint, bigint];
    const [low, high, address] = [
      BigInt(values.low as string),
      BigInt(values.high as string),
      values.address as string,
    ];
    const [anyTable, listedTables] = [...sql.matchAll(/operation_code IN \(([^)]*)\)/g)].map(([, codes]) =>
      codes!.split(', ').map(Number),
    );
    const container = /src_con_name = '(\w+)'/.exec(sql)?.[1];
    const names = new Set([...sql.matchAll(/\('APP', '(\w+)'\)/g)].map(([, name]) => name));
    const isWanted = ({ code, table, container: own = 'SHOP' }: RedoRecord) =>
      code === 34 ||
      (own === (container ?? own) &&
        (anyTable!.includes(code) || (listedTables!.includes(code) && names.has(table?.name))));
    const records = logs
      .flatMap((log) => log.records)
      .filter(({ scn, address: own }) => scn >= start && scn <= end && scn <= high && (scn > low || own > address))
      .filter(isWanted)
      .sort((a, b) => Number(a.scn - b.scn) || a.serial - b.serial);
    const failAt = this.failingQueries > 0 && this.failingQueries-- ? records.length >> 1 : -1;
    const seconds = Math.floor(Date.now() / 1000);
    for (const [at, record] of records.entries()) {
      if (at === failAt) throw new OracleError(310, 'ORA-00310: archived log contains another sequence');
      const { code, table, slot, sequence } = record;
      const text = (typeof record.sql === 'function' ? record.sql() : record.sql) ?? '';
      for (let from = 0; from === 0 || from < text.length; from += this.pieceLength) {
        const head = [hex(record.scn, 16), record.address, from + this.pieceLength < text.length ? 1 : 0];
        const target = [table ? 'APP' : null, table?.name ?? null, record.rowId ?? null, record.undo ? 1 : 0];
        const commit = code === 7 ? [seconds, 'APP'] : [null, null];
        yield [
          ...head,
          text.slice(from, from + this.pieceLength) || null,
          code,
          7,
          slot,
          sequence,
          ...target,
          ...commit,
        ];
      }
    }
  }

  #flashback({ parts: [list, name, scn, keyName, key] }: Statement): unknown[] {
    const [table, rows] = [this.table(name!), new Map<number, Row>()];
    for (const commit of this.#history.filter((entry) => entry.scn <= BigInt(scn!))) {
      for (const change of commit.changes) if (change.table === table) applyTo(rows, change);
    }
    const expressions = splitList(list!);
    return [...rows.values()]
      .filter((row) => !keyName || row[keyName] === key)
      .map((row) => expressions.map((expression) => oracleCell(expression, table.columns, row)));
  }
}
