import type { TableShape } from '@/server/changes/table';
import { widens } from '@/server/changes/widening';
import { type ChangedShape, compareColumns, type KnownColumn } from '@/server/targets/column-history';
import { alterTable, missingAlterations, outgrownColumns, requireAlterable } from './alterations';
import type { Alteration, SqlConnection } from './dialect';
import { KeptValues } from './kept-values';
import type { TargetTables } from './tables';

/** Alters a SQL target's tables as their sources change. */
export class Reshaper {
  /** To drop once the commit that put them back is done. */
  readonly #spent: KeptValues[] = [];

  constructor(
    readonly connection: SqlConnection,
    readonly tables: TargetTables,
  ) {}

  /** What the table lacks as it is now: the user, or a run that was cut short, may have altered it already. */
  async stepsFor(shape: ChangedShape): Promise<Alteration[]> {
    const [table] = await this.tables.describe([shape]);
    return table && shape.changed ? missingAlterations(table, shape, shape.changed) : [];
  }

  async alter(shape: TableShape, steps: Alteration[]): Promise<void> {
    if (steps.length === 0) return;
    await alterTable(this.connection, this.tables.get(shape)!, shape, steps);
    await this.tables.describe([shape]);
  }

  /**
   * Fits an existing table to a reload, and returns the function that empties it. Whatever would stop the load does
   * so before a row is removed.
   */
  async refit(shape: TableShape, known: KnownColumn[]): Promise<() => Promise<void>> {
    const { connection, tables } = this;
    const changes = compareColumns(known, shape.columns);
    if (known.length > 0) {
      const [added, dropped] = [shape.columns.map(({ name }) => name), known.map(([, name]) => name)];
      const changed = { added, dropped, renamed: changes.renamed, retyped: [] };
      await this.alter(shape, await this.stepsFor({ ...shape, changed }));
    }
    const table = tables.get(shape)!;
    const outgrown = outgrownColumns(table, shape, changes);
    const steps = outgrown.map((source): Alteration => ({ kind: 'replace-type', name: source.name, source }));
    await requireAlterable(connection, table, shape, steps);
    tables.requireFit(shape, outgrown);
    return async () => {
      // No value can be matched to its row by a key that has changed its meaning.
      const keyStays = shape.key.every((at) => {
        const column = shape.columns[at]!;
        return changes.retyped.every(([name, from]) => name !== column.name || widens(from, column));
      });
      if (keyStays) await KeptValues.of(connection, table, shape)?.setAside();
      await table.clear(connection);
      await this.alter(shape, steps);
    };
  }

  /** Part of the commit that ends the table's load. */
  async finishLoad(shape: TableShape): Promise<void> {
    const kept = KeptValues.of(this.connection, this.tables.get(shape)!, shape);
    if (await kept?.putBack()) this.#spent.push(kept!);
  }

  /** Outside any transaction. */
  async tidy(): Promise<void> {
    for (const kept of this.#spent.splice(0)) await kept.drop();
  }

  /** Returns those that it had. */
  async dropColumns(shape: TableShape, names: string[]): Promise<string[]> {
    const [table] = await this.tables.describe([shape]);
    const present = names.filter((name) => table?.columns.some((column) => column.name === name));
    await this.alter(
      shape,
      present.map((name) => ({ kind: 'drop', name })),
    );
    return present;
  }
}
