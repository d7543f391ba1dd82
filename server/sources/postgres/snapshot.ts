import { randomBytes } from 'node:crypto';
import { type Block, BLOCK_BYTES, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { ByteWriter } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import type { CatalogTable } from '@/server/databases/postgres/catalog';
import { CopyOut } from '@/server/databases/postgres/copy-out';
import { rowFromCopyText } from '@/server/databases/postgres/copy-text';
import { quoteNames, quoteOwnRows, quoteText } from '@/server/databases/postgres/quoting';
import type { PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import type { Notify, Snapshot, SnapshotPart, SnapshotTable, SourceSpec } from '@/server/sources/source';
import { awaitStandbys } from './failover';
import { readIndexes } from './indexes';
import { type PageRanges, pageRanges, type Storage } from './page-ranges';
import { checkpointBefore, identifySystem, parseRestart } from './positions';
import { readPublication } from './publication';
import { requireTables, shapeFromCatalog } from './shapes';
import { createSlot } from './slot';

const GUESSED_ROWS_PER_PAGE = 60;
const FIND_BLOCKED = `
  SELECT FROM pg_locks WHERE NOT granted AND locktype = 'relation' AND pg_blocking_pids(pid) && $1::int[] LIMIT 1`;

export async function openSnapshot(
  sessions: SessionSet,
  spec: SourceSpec,
  selections: SnapshotTable[],
  laneCount: number,
  notify: Notify,
): Promise<Snapshot> {
  const lanes: PostgresSession[] = [];
  const close = async () => void (await Promise.all(lanes.map((lane) => lane.close())));
  try {
    while (lanes.length < laneCount) lanes.push(await sessions.open());
    // The exported snapshot lives only until this connection's next command, and the slot until it closes.
    const checkpoint = await sessions.using({ replication: true }, async (replication) => {
      const server = await identifySystem(replication);
      const clause = `tailrace_load_${randomBytes(8).toString('hex')} TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')`;
      const { lsn, snapshotName } = await createSlot(sessions, replication, clause, notify);
      const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ${quoteText(snapshotName)}`;
      await Promise.all(lanes.map((lane) => lane.execute(begin)));
      return checkpointBefore(lsn, server);
    });

    const first = lanes[0]!;
    const tables = await requireTables(first, selections);
    await Promise.all(lanes.map((lane) => lockTables(lane, tables)));
    const storage = await measureUnchanged(first, tables);
    const describeLane = 'SELECT pg_backend_pid() AS pid, pg_snapshot_xmin(pg_current_snapshot())::text AS xmin';
    const backends = await Promise.all(lanes.map((lane) => lane.queryOne<{ pid: number; xmin: string }>(describeLane)));
    const publication = await readPublication(first, spec);
    await awaitStandbys(await sessions.shared(), parseRestart(checkpoint.restart).lsn, notify);
    const rowFilterOf = ({ oid }: CatalogTable) => publication.members.get(oid)?.rowFilter ?? 'true';
    const parts = tables.flatMap((table, at) => {
      const shape = shapeFromCatalog(selections[at]!, table, publication, spec.images);
      const leaves = table.leaves.map(({ oid }) => storage.get(oid) ?? { pages: 0, filenode: 0, addressable: false });
      const addressable = storage.get(table.oid)?.addressable ?? false;
      const ranges = pageRanges(leaves, addressable, BigInt(backends[0]!.xmin), selections[at]!.plan);
      return partsOf(lanes, table, shape, rowFilterOf(table), ranges, estimateRows(table, leaves));
    });
    const shared = await sessions.shared();
    return {
      checkpoint,
      parts,
      blocksDdl: async () => (await shared.execute(FIND_BLOCKED, [backends.map(({ pid }) => pid)])) > 0,
      rowsWhere(shape, condition) {
        const table = tables.find(({ schema, name }) => schema === shape.schema && name === shape.name)!;
        return partsOf(lanes, table, shape, rowFilterOf(table), { conditions: [condition] }, 0)[0]!;
      },
      indexes: (table) => readIndexes(shared, table),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/**
 * Keeps TRUNCATE and rewrites out, which would empty a table even for an older snapshot. Every lane locks at once:
 * later, it would queue behind DDL that waits for another lane. A query needs only a column grant, unlike LOCK TABLE.
 */
async function lockTables(lane: PostgresSession, tables: CatalogTable[]): Promise<void> {
  const touches = tables.map((table) => `SELECT FROM ${quoteOwnRows(table)} LIMIT 0;`);
  await lane.execute(`SET LOCAL lock_timeout = '10s'; ${touches.join(' ')} SET LOCAL lock_timeout = 0`);
}

/** Returns each table's and leaf's storage, having checked that no DDL slipped in between the snapshot and the locks. */
async function measureUnchanged(lane: PostgresSession, tables: CatalogTable[]): Promise<Map<number, Storage>> {
  // pg_class is read as of the snapshot, while the functions see the present.
  const rows = await lane.query<Storage & { oid: number; unchanged: boolean }>(
    `SELECT c.oid, (pg_relation_size(c.oid) / current_setting('block_size')::int)::float8 AS pages,
            relfilenode AS filenode, has_table_privilege(c.oid, 'SELECT') AS addressable,
            coalesce(pg_relation_filenode(c.oid), 0) = relfilenode
            AND to_regclass(format('%I.%I', nspname, relname)) IS NOT DISTINCT FROM c.oid
            AND (relkind <> 'p' OR ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY 1)
              = ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE level = 1 ORDER BY 1)) AS unchanged
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE c.oid = ANY ($1::oid[]) AND has_schema_privilege(n.oid, 'USAGE')`,
    [tables.flatMap(({ oid, leaves }) => [oid, ...leaves.map((leaf) => leaf.oid)])],
  );
  if (rows.every(({ unchanged }) => unchanged)) return new Map(rows.map((row) => [row.oid, row]));
  throw new TailraceError('busy', 'A table was truncated, rewritten or repartitioned just as its load began.');
}

function estimateRows({ leaves }: CatalogTable, storage: Storage[]): number {
  const density = ({ estimatedRows, pages }: CatalogTable['leaves'][number]) =>
    estimatedRows > 0 && pages > 0 ? estimatedRows / pages : GUESSED_ROWS_PER_PAGE;
  return leaves.reduce((sum, leaf, at) => sum + storage[at]!.pages * density(leaf), 0);
}

function partsOf(
  lanes: PostgresSession[],
  table: CatalogTable,
  shape: TableShape,
  rowFilter: string,
  { conditions, plan, overlap }: PageRanges,
  tableRows: number,
): SnapshotPart[] {
  const part = (condition: string, estimatedRows: number): SnapshotPart => {
    const where = `(${rowFilter}) AND ${condition}`;
    const sql = `COPY (SELECT ${quoteNames(shape.columns)} FROM ${quoteOwnRows(table)} WHERE ${where}) TO STDOUT`;
    return {
      shape,
      estimatedRows,
      plan,
      read: (lane) => readPart(lanes[lane]!, sql, shape),
      readBinary: (lane) => readBinaryPart(lanes[lane]!, sql),
    };
  };
  const ranges = conditions.map((condition) => part(condition, Math.round(tableRows / conditions.length)));
  return overlap ? [...ranges, { ...part(overlap, 0), overlaps: true }] : ranges;
}

export async function* readPart(session: PostgresSession, sql: string, shape: TableShape): AsyncGenerator<Block> {
  const builder = new BlockBuilder();
  builder.shape(0, shape);
  const copy = await CopyOut.start(session, sql);
  while (await copy.fill()) {
    copyRows(copy, builder, shape.columns.length);
    yield* builder.ready.splice(0);
  }
  builder.finish();
  yield* builder.ready;
}

export async function* readBinaryPart(
  session: PostgresSession,
  sql: string,
): AsyncGenerator<{ bytes: Buffer; rows: number }> {
  const out = new ByteWriter(BLOCK_BYTES);
  const copy = await CopyOut.start(session, `${sql} (FORMAT binary)`);
  // Each message is a row, but for the trailer.
  let rows = -1;
  while (await copy.fill()) {
    for (; copy.next(); rows++) out.copy(copy.bytes, copy.start, copy.end);
    if (out.length < BLOCK_BYTES / 4) continue;
    yield { bytes: out.take(), rows };
    rows = 0;
  }
  if (out.length > 0) yield { bytes: out.take(), rows };
}

function copyRows(copy: CopyOut, builder: BlockBuilder, columnCount: number): void {
  while (copy.next()) {
    builder.startChange(RecordKind.Insert, 0);
    builder.startAfter();
    rowFromCopyText(builder.out, copy.bytes, copy.start, copy.end, columnCount);
    builder.endChange();
  }
}
