import type { CellValue } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { loadBlocks, readRows, type RowBatches } from '@/server/sources/driver/load';
import type { Session } from '@/server/sources/driver/session';
import type { Notify, SnapshotPart, TableSelection } from '@/server/sources/source';
import { SpillFile } from '@/server/sources/spill/spill-file';
import type { CaptureMethod, LoadableTable, Range } from './method';
import { Reconciler } from './reconciler';

const CHANGED_ROW_BYTES = 512 << 20;

/** The tables' committed rows, each read at some time between the call that began the scans and its return. */
interface Scans {
  rows(table: number, lane: number): RowBatches;
  close(): Promise<void>;
}

/**
 * These servers cannot say which commits a query sees, and a lock would stop the application. So the tables are
 * scanned between two positions, and the changes between the two bring the scans exactly to the second.
 */
export async function openSnapshot(
  method: CaptureMethod,
  selections: TableSelection[],
  lanes: number,
  notify: Notify,
): Promise<{ position: Position; parts: SnapshotPart[]; close(): Promise<void> }> {
  const tables = await Promise.all(selections.map((selection) => method.table(selection)));
  const readerId = (await method.holds?.createTemporary()) ?? '';
  let scans: Scans | undefined;
  try {
    // A table with no key must not change in between, so the first position is made as late as it can be.
    const keyless = tables.some(({ shape }) => shape.key.length === 0);
    const after = await (keyless ? method.catchUp(notify) : method.captured());
    const opened = (scans = (await stableViews(method, tables, lanes)) ?? (await spool(method, tables, lanes, notify)));
    const range = { after, through: await method.catchUp(notify) };
    const reconcilers = await readChanges(method, selections, tables, range, readerId);
    const parts = tables.map(({ shape, estimatedRows }, at): SnapshotPart => {
      const read = (lane: number) => loadBlocks(shape, reconcilers[at]!.correct(opened.rows(at, lane)));
      return { shape, estimatedRows, read };
    });
    return { position: range.through, parts, close: () => opened.close() };
  } catch (error) {
    await scans?.close();
    throw error;
  } finally {
    // A hold that is left behind is swept away by a later load.
    await method.holds?.drop(readerId).catch(() => undefined);
  }
}

async function readChanges(
  method: CaptureMethod,
  selections: TableSelection[],
  tables: LoadableTable[],
  range: Range,
  readerId: string,
): Promise<Reconciler[]> {
  const reconcilers = tables.map(({ shape }) => new Reconciler(shape));
  const captured = selections.map((table, at) => ({
    ...table,
    tableId: tables[at]!.shape.tableId,
    since: range.after,
  }));
  const follower = method.follow(captured, readerId);
  await follower.refresh(range.after);
  for (const feed of follower.feeds(range)) {
    for await (const changes of feed) {
      for (const change of changes) reconcilers[change.route.handle]!.add(change);
      if (reconcilers.reduce((sum, { bytes }) => sum + bytes, 0) <= CHANGED_ROW_BYTES) continue;
      throw new TailraceError(
        'unsupported',
        `Over ${CHANGED_ROW_BYTES >> 20} MB of rows changed while the tables were read for their load.`,
        'Load at a quieter time, or fewer tables at once. On SQL Server, allowing snapshot isolation avoids this.',
      );
    }
  }
  await follower.verify(range.after);
  return reconcilers;
}

/** A view fixes what it will read when it is opened, so its scans can wait until the target takes their rows. */
async function stableViews(method: CaptureMethod, tables: LoadableTable[], lanes: number): Promise<Scans | undefined> {
  const views: Session[] = [];
  const close = async () => void (await Promise.all(views.map((view) => view.close())));
  try {
    while (tables.length > 0 && views.length < lanes) {
      const view = await method.openStableView?.(tables[0]!.shape);
      if (!view) return void (await close());
      views.push(view);
    }
  } catch (error) {
    await close();
    throw error;
  }
  const rows = (at: number, lane: number) => {
    const { reader, sql } = tables[at]!.scan();
    return readRows(tables[at]!.shape, reader, views[lane]!.batches(sql));
  };
  return { rows, close };
}

/** With no such view, the rows wait on disk until the changes are known. */
async function spool(method: CaptureMethod, tables: LoadableTable[], lanes: number, notify: Notify): Promise<Scans> {
  const files = tables.map(() => new SpillFile<CellValue[]>());
  const close = async () => files.forEach((file) => file.close());
  const waiting = tables.entries();
  let failed = false;
  const runLane = async () => {
    for (const [at, table] of waiting) {
      const [{ shape }, { reader, sql }] = [table, table.scan()];
      notify(`${qualifiedName(shape)} to be read`);
      for await (const rows of readRows(shape, reader, method.sessions.scan(sql))) {
        if (failed) return;
        files[at]!.push(rows);
      }
      if (failed) return;
    }
  };
  await Promise.all(Array.from({ length: lanes }, runLane)).catch(async (error) => {
    failed = true;
    await close();
    throw error;
  });
  return { rows: (at) => files[at]!.chunks(), close };
}
