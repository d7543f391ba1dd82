import { type Column, qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { requirePassed } from '@/server/checks';
import { describeProblem, TailraceError } from '@/server/errors';
import { knownColumns } from '@/server/targets/column-history';
import type { ApplicationState, TableState } from '@/server/targets/target';
import type { SqlConnection, SqlTargetSpec, TableWriter, TargetTable } from './dialect';
import { findMisfit, type Misfit } from './fit';
import { LenientWriter } from './lenient';
import { RowGuard } from './row-guard';

/** How rows of one shape reach their table. */
export interface Route {
  /** The source table's qualified name. */
  name: string;
  writer: TableWriter;
  /** For changes that the table may have already. */
  lenient: LenientWriter;
  guard: RowGuard | undefined;
}

interface Server {
  connection: SqlConnection;
  database: TableShape['database'];
  defaultSchema: string;
}

/** Finds, creates and remembers the target table of each source table. */
export class TargetTables {
  /** Both by qualified source name. */
  readonly #tables = new Map<string, TargetTable>();
  readonly #delivered = new Map<string, TableState['columns']>();

  constructor(
    readonly spec: SqlTargetSpec,
    readonly server: Server,
  ) {}

  nameOf({ database, schema, name, target }: TableShape): TableName {
    const keepsSchema = database === 'postgres' && this.server.database === 'postgres';
    const usual = this.spec.targetSchema ?? (keepsSchema ? schema : this.server.defaultSchema);
    return { schema: target?.schema ?? usual, name: target?.name ?? name };
  }

  /** As it was when last described. */
  get(shape: TableShape): TargetTable | undefined {
    return this.#tables.get(qualifiedName(shape));
  }

  async describe(shapes: TableShape[]): Promise<(TargetTable | undefined)[]> {
    const found = await this.server.connection.findTables(shapes.map((shape) => this.nameOf(shape)));
    shapes.forEach((shape, at) => {
      if (found[at]) this.#tables.set(qualifiedName(shape), found[at]);
      else this.#tables.delete(qualifiedName(shape));
    });
    return found;
  }

  async createMissing(shapes: TableShape[], loaded: boolean): Promise<void> {
    const missing = shapes.filter((shape) => !this.get(shape));
    if (missing.length === 0) return;
    const named = missing.map((shape): [TableName, TableShape] => [this.nameOf(shape), shape]);
    await this.server.connection.createTables(named, loaded);
    await this.describe(missing);
  }

  async preview(shape: TableShape): Promise<{ title: string; text: string }> {
    const [[table], name] = [await this.describe([shape]), this.nameOf(shape)];
    if (!table)
      return { title: `Creates ${qualifiedName(name)}`, text: await this.server.connection.createSql(name, shape) };
    const lines = table.columns.map((column) => `${column.name} ${column.nativeType}`);
    const misfit = this.misfit(shape);
    if (misfit) lines.push('', `It does not fit: ${describeProblem(misfit)}`);
    return { title: `Writes to the existing ${qualifiedName(table)}`, text: lines.join('\n') };
  }

  /** Learns which columns each table has been given, so that a renamed one is not taken for a new one. */
  recall(state: ApplicationState | undefined): void {
    for (const [name, { columns }] of Object.entries(state?.tables ?? {})) this.#delivered.set(name, columns);
  }

  deliveredColumns(name: string): TableState['columns'] {
    return this.#delivered.get(name) ?? [];
  }

  misfit(shape: TableShape, retyped?: Column[]): Misfit | undefined {
    const table = this.get(shape);
    if (!table) return { message: 'it does not exist.', fix: 'Start the extraction again.' };
    return findMisfit(table, shape, this.deliveredColumns(qualifiedName(shape)), retyped);
  }

  /** For a table that is to be emptied, in which it no longer matters what a column held. */
  requireFit(shape: TableShape, retyped: Column[]): void {
    this.#delivered.set(qualifiedName(shape), []);
    this.#fitting(shape, retyped);
  }

  /** A shape that is not the table's `latest` teaches nothing about its columns. */
  route(shape: TableShape, latest = true): Route {
    const [name, table] = [qualifiedName(shape), this.#fitting(shape)];
    if (latest) this.#delivered.set(name, knownColumns(shape.columns));
    const writer = table.writer(shape);
    const replaceable = writer.ordering === 'none' && table.columns.length === shape.columns.length;
    const lenient = new LenientWriter(writer, replaceable);
    return { name, writer, lenient, guard: RowGuard.for(table, shape, this.spec.valuePolicies) };
  }

  #fitting(shape: TableShape, retyped?: Column[]): TargetTable {
    const [table, misfit] = [this.get(shape), this.misfit(shape, retyped)];
    requirePassed(table?.faults(shape) ?? []);
    if (table && !misfit) return table;
    const message = `The target table for ${qualifiedName(shape)} does not fit: ${misfit?.message}`;
    throw new TailraceError('shape-mismatch', message, misfit?.fix);
  }
}
