import type { Block } from '@/server/changes/block';
import type { TableShape } from '@/server/changes/table';
import type { CatalogTable } from '@/server/databases/mysql/catalog';
import { quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { Notify, Snapshot, SnapshotPart, SnapshotTable, SourceSpec } from '@/server/sources/source';
import { placeOf, readBinlogEnd } from './history';
import { readIndexes } from './indexes';
import { type KeyRanges, keyRanges } from './key-ranges';
import { checkpointAt } from './positions';
import { requireTables, shapeFromCatalog } from './shapes';
import { type Locker, lockAll, LOCKING_SETTINGS, openLockers, unlock } from './table-locks';
import { RAW_RESULTS, TableReader } from './table-reader';

const TABLES_PER_PROBE = 200;

export async function openSnapshot(
  sessions: SessionSet,
  spec: SourceSpec,
  selections: SnapshotTable[],
  laneCount: number,
  notify: Notify,
): Promise<Snapshot> {
  const lanes: MysqlSession[] = [];
  const lockers: Locker[] = [];
  const probes: MysqlSession[] = [];
  const close = async () => {
    for (const session of [...lanes, ...probes, ...lockers.map((locker) => locker.session)]) session.destroy();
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
    const ranges: KeyRanges[] = [];
    for (const [at, table] of tables.entries())
      ranges.push(
        table.transactional ? await keyRanges(lanes[0]!, table, selections[at]!.plan) : { conditions: ['TRUE'] },
      );
    const readers = lanes.map((lane) => new TableReader(lane));
    const readLocked = holder && inTurns(new TableReader(holder), others.length);
    for (const [at, table] of tables.entries()) {
      const shape = shapes[at]!;
      const { conditions, plan } = ranges[at]!;
      const estimatedRows = Math.round(table.estimatedRows / conditions.length);
      if (!table.transactional)
        parts.unshift({ shape, estimatedRows, once: true, read: () => readLocked!(table, shape) });
      else
        for (const range of conditions)
          parts.push({ shape, estimatedRows, plan, read: (lane) => readers[lane]!.read(table, shape, range) });
    }
    probes.push(await sessions.open({ settings: { lock_wait_timeout: '1' } }));
    return {
      checkpoint: checkpointAt(await placeOf(sessions, end)),
      parts,
      blocksDdl: ddlProbe(probes[0]!, tables),
      indexes: (table) => readIndexes(shared, table),
      close,
    };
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

/** Waiting DDL holds up every new query on its table, which takes no privilege to notice. Each call tries some tables. */
function ddlProbe(session: MysqlSession, tables: CatalogTable[]): () => Promise<boolean> {
  let from = 0;
  return async () => {
    const tried = tables.slice(from, from + TABLES_PER_PROBE);
    from = from + tried.length < tables.length ? from + tried.length : 0;
    try {
      await session.query(tried.map((table) => `(SELECT 1 FROM ${quoteTable(table)} LIMIT 0)`).join(' UNION ALL '));
      return false;
    } catch (error) {
      if (error instanceof TailraceError && error.code === 'busy') return true;
      throw error;
    }
  };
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
