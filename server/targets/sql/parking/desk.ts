import { OPERATION_NAMES, RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { describeKey, readImage } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { codeOf, messageOf } from '@/server/errors';
import type { KnownColumn } from '@/server/targets/column-history';
import type { ParkedDesk, ParkedRow, ParkedSummary } from '@/server/targets/parked-rows';
import { guarded } from '@/server/targets/sql/batch';
import { Collapser } from '@/server/targets/sql/collapse';
import type { RowEdit } from '@/server/targets/sql/dialect';
import { planChanges, runPlan, type TableChange } from '@/server/targets/sql/planner';
import type { Route, TargetTables } from '@/server/targets/sql/tables';
import type { ParkedChange, ParkedStore } from './store';

/** What a person can do with a SQL target's parked rows. */
export class SqlParkedDesk implements ParkedDesk {
  readonly #routes = new Map<string, Route>();

  constructor(
    readonly store: ParkedStore,
    readonly tables: TargetTables,
  ) {}

  async list(): Promise<ParkedSummary[]> {
    const rows = new Map<number, ParkedSummary>();
    for (const { row: id, table } of (await this.store.exists()) ? await this.store.entries() : [])
      rows.set(id, { id, table, changes: (rows.get(id)?.changes ?? 0) + 1 });
    return [...rows.values()];
  }

  async read(summary: ParkedSummary, limit: number): Promise<ParkedRow | undefined> {
    const changes = await this.store.changesOf(summary.id, limit);
    if (!changes[0]) return undefined;
    const { shape, before, after, reason, parkedAt } = changes[0];
    return {
      ...summary,
      key: describeKey(shape, before.length > 0 ? before : after, 0),
      reason,
      parkedAt,
      first: changes.map(({ operation, shape, before, after }) => ({
        op: OPERATION_NAMES[operation],
        // An update with no old row is stored with its new one in both places.
        before: before.length > 0 && !before.equals(after) ? readImage(shape, before, 0) : null,
        after: after.length > 0 ? readImage(shape, after, 0) : null,
      })),
    };
  }

  async retry(ids: number[]): Promise<number[]> {
    // One row may wait for another, as for a unique value that it gives up.
    for (let left = ids; ;) {
      const refused: number[] = [];
      for (const id of left) if (!(await this.#retry(id))) refused.push(id);
      if (refused.length === left.length) return refused;
      left = refused;
    }
  }

  discard(ids: number[]): Promise<void> {
    return this.store.remove(ids);
  }

  async #retry(id: number): Promise<boolean> {
    const { store } = this;
    const { connection } = store;
    const parked = await store.changesOf(id);
    try {
      const changes = await this.#changesFor(parked);
      await connection.control('BEGIN');
      if (changes.length > 0) await runPlan(connection, planChanges(changes), false);
      await store.remove([id]);
      await connection.control('COMMIT');
      return true;
    } catch (error) {
      if (codeOf(error) !== 'change-refused' && codeOf(error) !== 'shape-mismatch') throw error;
      await connection.control('ROLLBACK');
      await store.explain(id, messageOf(error));
      return false;
    }
  }

  async #changesFor(parked: ParkedChange[]): Promise<TableChange[]> {
    const routes: Route[] = [];
    for (const change of parked) routes.push(await this.#routeFor(change));
    const [route] = routes;
    if (
      !route ||
      route.writer.ordering === 'all' ||
      parked.some(({ lenient }, at) => lenient || routes[at] !== route)
    ) {
      return parked.flatMap((change, at) => {
        const strict = guarded(editOf(change), routes[at]!);
        return change.lenient ? routes[at]!.lenient.restate(strict) : strict;
      });
    }
    // Only the row's last state has to fit, so a later change at the source can mend a refused one.
    const collapser = new Collapser(route.writer.shape);
    const edits = parked.map(editOf);
    for (const edit of edits) collapser.add(edit);
    const net = collapser.steps()?.flatMap((step) => step.edits);
    return (net?.length === 0 || net?.length === 1 ? net : edits).map((edit) => guarded(edit, route));
  }

  async #routeFor({ table, shape: parked }: ParkedChange): Promise<Route> {
    const shape = withPresentNames(parked, this.tables.deliveredColumns(table));
    const key = JSON.stringify(shape);
    if (!this.#routes.has(key)) {
      await this.tables.describe([shape]);
      this.#routes.set(key, this.tables.route(shape, false));
    }
    return this.#routes.get(key)!;
  }
}

function editOf({ operation, before, after }: ParkedChange): RowEdit {
  const oneRow = operation === RecordKind.Update && before.equals(after);
  const rowIn = (bytes: Buffer) => (bytes.length > 0 ? 0 : NO_ROW);
  const oldBytes = oneRow ? after : before;
  return { operation, oldBytes, oldRow: rowIn(before), newBytes: after, newRow: rowIn(after), movesKey: false };
}

/** A column may have been renamed since the change was parked. */
function withPresentNames(shape: TableShape, delivered: KnownColumn[]): TableShape {
  const names = new Map(delivered.filter(([id]) => id > 0).map(([id, name]) => [id, name]));
  return {
    ...shape,
    columns: shape.columns.map((column) => ({ ...column, name: names.get(column.id) ?? column.name })),
  };
}
