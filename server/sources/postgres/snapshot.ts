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
import type { Notify, Snapshot, SnapshotPart, SourceSpec, TableSelection } from '@/server/sources/source';
import { awaitStandbys } from './failover';
import { checkpointBefore, identifySystem, parseRestart } from './positions';
import { readPublication } from './publication';
import { requireTables, shapeFromCatalog } from './shapes';
import { createSlot } from './slot';

/** A table is split into ranges of about this many pages, 32 MB, so that lanes finish together. */
const PART_PAGES = 4096;
const GUESSED_ROWS_PER_PAGE = 60;

export async function openSnapshot(
  sessions: SessionSet,
  spec: SourceSpec,
  selections: TableSelection[],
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
    const pages = await measureUnchanged(first, tables);
    const publication = await readPublication(first, spec);
    await awaitStandbys(await sessions.shared(), parseRestart(checkpoint.restart).lsn, notify);
    const parts = tables.flatMap((table, at) => {
      const shape = shapeFromCatalog(selections[at]!, table, publication, spec.images);
      return splitTable(lanes, table, shape, pages, publication.members.get(table.oid)?.rowFilter);
    });
    return { checkpoint, parts, close };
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

/** Returns each leaf's size in pages, having checked that no DDL slipped in between the snapshot and the locks. */
async function measureUnchanged(lane: PostgresSession, tables: CatalogTable[]): Promise<Map<number, number>> {
  // pg_class is read as of the snapshot, while the functions see the present.
  const rows = await lane.query<{ oid: number; pages: number; unchanged: boolean }>(
    `SELECT c.oid, (pg_relation_size(c.oid) / current_setting('block_size')::int)::float8 AS pages,
            coalesce(pg_relation_filenode(c.oid), 0) = relfilenode
            AND to_regclass(format('%I.%I', nspname, relname)) IS NOT DISTINCT FROM c.oid
            AND (relkind <> 'p' OR ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY 1)
              = ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE level = 1 ORDER BY 1)) AS unchanged
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE c.oid = ANY ($1::oid[]) AND has_schema_privilege(n.oid, 'USAGE')`,
    [tables.flatMap(({ oid, leaves }) => [oid, ...leaves.map((leaf) => leaf.oid)])],
  );
  if (rows.every(({ unchanged }) => unchanged)) return new Map(rows.map(({ oid, pages }) => [oid, pages]));
  throw new TailraceError('busy', 'A table was truncated, rewritten or repartitioned just as its load began.');
}

function splitTable(
  lanes: PostgresSession[],
  table: CatalogTable,
  shape: TableShape,
  pagesByOid: Map<number, number>,
  rowFilter: string | null | undefined,
): SnapshotPart[] {
  const leaves = table.leaves.map((leaf) => {
    const pages = pagesByOid.get(leaf.oid) ?? 0;
    return { pages, rows: pages * (leaf.estimatedRows > 0 ? leaf.estimatedRows / leaf.pages : GUESSED_ROWS_PER_PAGE) };
  });
  const longest = leaves.reduce((most, { pages }) => Math.max(most, pages), 0);
  const totalPages = leaves.reduce((sum, { pages }) => sum + pages, 0);
  const count = Math.max(1, Math.min(longest, Math.round(totalPages / PART_PAGES)));
  const estimatedRows = Math.round(leaves.reduce((sum, { rows }) => sum + rows, 0) / count);
  const bound = (part: number) => `'(${Math.floor((longest * part) / count)},0)'::tid`;
  return Array.from({ length: count }, (_, part) => {
    const conditions = [
      rowFilter,
      part > 0 && `ctid >= ${bound(part)}`,
      part < count - 1 && `ctid < ${bound(part + 1)}`,
    ];
    const where =
      conditions
        .filter(Boolean)
        .map((condition) => `(${condition})`)
        .join(' AND ') || 'true';
    const sql = `COPY (SELECT ${quoteNames(shape.columns)} FROM ${quoteOwnRows(table)} WHERE ${where}) TO STDOUT`;
    return {
      shape,
      estimatedRows,
      read: (lane) => readPart(lanes[lane]!, sql, shape),
      readBinary: (lane) => readBinaryPart(lanes[lane]!, sql),
    };
  });
}

async function* readPart(session: PostgresSession, sql: string, shape: TableShape): AsyncGenerator<Block> {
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

async function* readBinaryPart(session: PostgresSession, sql: string): AsyncGenerator<{ bytes: Buffer; rows: number }> {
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
