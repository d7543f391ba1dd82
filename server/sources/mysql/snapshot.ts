import type { Block } from '@/server/changes/block';
import type { TableShape } from '@/server/changes/table';
import type { CatalogTable } from '@/server/databases/mysql/catalog';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { Notify, Snapshot, SnapshotPart, SourceSpec, TableSelection } from '@/server/sources/source';
import { placeOf, readBinlogEnd } from './history';
import { checkpointAt } from './positions';
import { requireTables, shapeFromCatalog } from './shapes';
import { type Locker, lockAll, LOCKING_SETTINGS, openLockers, unlock } from './table-locks';
import { RAW_RESULTS, TableReader } from './table-reader';

/** A table is split into ranges of about this size, so that lanes finish together. */
const PART_BYTES = 32 << 20;

export async function openSnapshot(
  sessions: SessionSet,
  spec: SourceSpec,
  selections: TableSelection[],
  laneCount: number,
  notify: Notify,
): Promise<Snapshot> {
  const lanes: MysqlSession[] = [];
  const lockers: Locker[] = [];
  const close = async () => {
    for (const session of [...lanes, ...lockers.map((locker) => locker.session)]) session.destroy();
  };
  try {
    const shared = await sessions.shared();
    const tables = await requireTables(shared, selections);
    const transactional = tables.filter((table) => table.transactional);
    while (lanes.length < laneCount) {
      lanes.push(await sessions.open({ settings: RAW_RESULTS }));
      await lanes.at(-1)!.execute('SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ');
    }
    await openLockers(sessions, transactional, lockers);
    const brief = [...lockers];
    // Tables without snapshots stay locked until they have been read, by the session that holds the lock.
    const others = tables.filter((table) => !table.transactional);
    const holder =
      others.length > 0 ? await sessions.open({ settings: { ...LOCKING_SETTINGS, ...RAW_RESULTS } }) : undefined;
    if (holder) lockers.push({ session: holder, tables: others });

    await lockAll(sessions, lockers, notify);
    const [end] = await Promise.all([
      readBinlogEnd(shared),
      ...lanes.map((lane) => lane.execute('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY')),
    ]);
    // This also proves that every lock was held until now.
    await unlock(brief);
    await Promise.all([
      ...brief.map(({ session }) => session.close()),
      ...lanes.map((lane) => keepDdlOut(lane, transactional)),
    ]);
    await requireUnchanged(shared, tables);

    const parts: SnapshotPart[] = [];
    const shapes = tables.map((table, at) => shapeFromCatalog(selections[at]!, table, spec.images));
    const ranges: string[][] = [];
    for (const table of tables) ranges.push(table.transactional ? await splitByKey(lanes[0]!, table) : ['TRUE']);
    const readers = lanes.map((lane) => new TableReader(lane));
    const readLocked = holder && inTurns(new TableReader(holder), others.length);
    for (const [at, table] of tables.entries()) {
      const shape = shapes[at]!;
      const estimatedRows = Math.round(table.estimatedRows / ranges[at]!.length);
      if (!table.transactional) parts.unshift({ shape, estimatedRows, read: () => readLocked!(table, shape) });
      else
        for (const range of ranges[at]!)
          parts.push({ shape, estimatedRows, read: (lane) => readers[lane]!.read(table, shape, range) });
    }
    return { checkpoint: checkpointAt(await placeOf(sessions, end)), parts, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/**
 * A table that a transaction has touched cannot be truncated, altered or swapped until it ends. Every lane touches all
 * at once: later, it would queue behind DDL that waits for another lane.
 */
async function keepDdlOut(lane: MysqlSession, tables: CatalogTable[]): Promise<void> {
  await lane.execute('SET lock_wait_timeout = 5');
  for (const table of tables) await lane.query(`SELECT 1 FROM ${quoteTable(table)} LIMIT 0`);
}

/** DDL that was waiting for our locks runs before the lanes can keep it out. InnoDB reports a TRUNCATE itself. */
async function requireUnchanged(session: MysqlSession, before: CatalogTable[]): Promise<void> {
  const describe = (tables: CatalogTable[]) =>
    JSON.stringify(
      tables.map(({ columns, primaryKey, createdAt, engine }) => [columns, primaryKey, createdAt, engine]),
    );
  if (describe(await requireTables(session, before)) === describe(before)) return;
  throw new TailraceError('busy', 'A table was altered or replaced just as its load began.');
}

/** Conditions that divide a large table, if its primary key starts with an integer. */
async function splitByKey(lane: MysqlSession, table: CatalogTable): Promise<string[]> {
  const count = Math.round(table.dataBytes / PART_BYTES);
  const column = table.columns.find(({ name }) => name === table.primaryKey[0]);
  if (count < 2 || !column?.dataType.endsWith('int')) return ['TRUE'];
  const key = quoteName(column.name);
  const { low, high } = await lane.queryOne<Record<'low' | 'high', number | string | null>>(
    `SELECT MIN(${key}) AS low, MAX(${key}) AS high FROM ${quoteTable(table)}`,
  );
  const [first, last] = [BigInt(low ?? 0), BigInt(high ?? 0)];
  const bound = (part: number) => first + ((last - first) * BigInt(part)) / BigInt(count);
  return Array.from({ length: count }, (_, part) =>
    [part > 0 && `${key} >= ${bound(part)}`, part < count - 1 && `${key} < ${bound(part + 1)}`]
      .filter(Boolean)
      .join(' AND '),
  );
}

/** Reads `count` tables one at a time, whichever lanes ask, and then ends the session with its locks. */
function inTurns(reader: TableReader, count: number) {
  let turn = Promise.resolve();
  return async function* (table: CatalogTable, shape: TableShape): AsyncGenerator<Block> {
    const previous = turn;
    let done!: () => void;
    turn = new Promise((resolve) => (done = resolve));
    await previous;
    try {
      yield* reader.read(table, shape, 'TRUE');
    } finally {
      if (--count === 0) reader.session.destroy();
      done();
    }
  };
}
