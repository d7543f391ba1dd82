import { type Block, isChange, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { type Check, check, requirePassed } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import type { SqlOptions } from '@/server/schemas/sql-options';
import type { ApplicationState, CheckRequest, Destination, LoadedTable, Loader, Target, TargetSpec } from '../target';
import type { SqlConnection, SqlDialect, TableWriter, TargetTable } from './dialect';
import { planChanges, runPlan, type TableChange } from './planner';
import { checkTargetTables, foreignTokens, notEmpty } from './table-checks';

export type SqlTargetSpec = TargetSpec & SqlOptions;

/** Changes are collapsed this many bytes at a time. One such batch runs while the next is gathered. */
const BATCH_BYTES = 4 << 20;

/** Any SQL database as a target: what is the same for every dialect. */
export class SqlTarget implements Target {
  readonly #spec: SqlTargetSpec;
  readonly #dialect: SqlDialect;
  #connected?: Promise<{ connection: SqlConnection; instance: string; defaultSchema: string }>;
  /** By qualified source name. */
  readonly #tables = new Map<string, TargetTable>();
  readonly #writers = new WeakMap<TableShape, TableWriter>();
  readonly #cursor = new BlockCursor();
  #batch: TableChange[] = [];
  #batchBytes = 0;
  /** The end of the work given to the connection. Once rejected, it rejects all that follows. */
  #queue: Promise<void> = Promise.resolve();
  #inTransaction = false;

  constructor(spec: SqlTargetSpec, dialect: SqlDialect) {
    this.#spec = spec;
    this.#dialect = dialect;
  }

  async check({ tables, loads, sourceInstance }: CheckRequest): Promise<Check[]> {
    const { connection, instance } = await this.#connect();
    const names = await this.#namesOf(tables);
    const found = await connection.findTables(names);
    const stored = await connection.readState();
    const loaded = new Set(loads);
    const entries = tables.map((shape, at) => ({
      shape,
      name: names[at]!,
      table: found[at],
      loaded: loaded.has(shape),
    }));
    const foreign = stored?.state && stored.applicationId !== this.#spec.applicationId && !this.#spec.overwrite;
    const ours = new Set(foreign ? [] : Object.keys(stored?.state?.tables ?? {}));
    return [
      check(
        'target-tokens',
        'No other application has its restart tokens under this name.',
        foreign && foreignTokens(this.#spec),
      ),
      ...(await connection.checkCreation(names.filter((_, at) => !found[at]))),
      ...(await checkTargetTables(connection, entries, {
        sameDatabase: instance === sourceInstance,
        ours,
        overwrite: this.#spec.overwrite,
      })),
    ];
  }

  async open(): Promise<ApplicationState | undefined> {
    const { connection } = await this.#connect();
    const stored = await connection.readState();
    const foreign = stored !== undefined && stored.applicationId !== this.#spec.applicationId;
    if (foreign && stored.state && !this.#spec.overwrite) {
      const { message, fix } = foreignTokens(this.#spec);
      throw new TailraceError('target-not-empty', message, fix);
    }
    await connection.takeFence(foreign);
    // The older writer may have committed until the fence ended it.
    return (await connection.readState())?.state;
  }

  async locate(shapes: TableShape[]): Promise<Destination[]> {
    const names = await this.#namesOf(shapes);
    const found = await this.#describe(shapes);
    return names.map((name, at) => ({ name: qualifiedName(name), missing: !found[at] }));
  }

  async startLoad(loads: LoadedTable[], state: ApplicationState): Promise<void> {
    const { connection } = await this.#connect();
    const existing = await this.#describe(loads.map(({ shape }) => shape));
    for (const [at, { shape, replace }] of loads.entries()) {
      const table = existing[at];
      if (!table) continue;
      await this.#writerFor(shape);
      if (replace || !(await table.hasRows(connection))) continue;
      const { message, fix } = notEmpty(table);
      throw new TailraceError('target-not-empty', message, fix);
    }
    await connection.saveState(state);
    failpoint('load-marked');
    for (const [at, { replace }] of loads.entries()) if (replace) await existing[at]?.clear(connection);
    await this.prepare(loads.map(({ shape }) => shape));
  }

  async openLoader(): Promise<Loader> {
    const connection = await (await this.#connect()).connection.fork();
    return {
      copy: async (shape, blocks) => (await this.#writerFor(shape)).load(connection, blocks),
      close: () => connection.close(),
    };
  }

  async prepare(shapes: TableShape[]): Promise<void> {
    const missing = shapes.filter((shape) => !this.#tables.has(qualifiedName(shape)));
    if (missing.length === 0) return;
    const names = await this.#namesOf(missing);
    await (await this.#connect()).connection.createTables(missing.map((shape, at) => [names[at]!, shape]));
    await this.#describe(missing);
  }

  async write({ bytes }: Block): Promise<void> {
    const cursor = this.#cursor.open(bytes);
    for (let unknown; (unknown = this.#gather(cursor));) {
      await this.#writerFor(unknown);
      cursor.end = cursor.start;
    }
    this.#batchBytes += bytes.length;
    if (this.#batchBytes < BATCH_BYTES) return;
    const earlier = this.#queue;
    this.#flush();
    await earlier;
  }

  commit(state: ApplicationState): Promise<void> {
    this.#flush();
    return this.#enqueue(async (connection) => {
      failpoint('target-applied');
      await connection.saveState(state);
      failpoint('target-tokens-written');
      await connection.execute('COMMIT');
      this.#inTransaction = false;
    });
  }

  async forget(): Promise<void> {
    await (await this.#connect()).connection.deleteState();
  }

  close(): Promise<void> {
    return this.#dialect.close();
  }

  /** Adds the block's changes to the batch, stopping at one whose shape has no writer yet. */
  #gather(cursor: BlockCursor): TableShape | undefined {
    while (cursor.next()) {
      const { kind: operation, bytes, before, after } = cursor;
      if (!isChange(operation)) continue;
      const table = this.#writers.get(cursor.shape);
      if (!table) return cursor.shape;
      const oldRow = operation === RecordKind.Update && before === NO_ROW ? after : before;
      this.#batch.push({ operation, oldBytes: bytes, oldRow, newBytes: bytes, newRow: after, movesKey: false, table });
    }
    return undefined;
  }

  #flush(): void {
    this.#batchBytes = 0;
    if (this.#batch.length === 0) return;
    const plan = planChanges(this.#batch);
    this.#batch = [];
    void this.#enqueue((connection) => runPlan(connection, plan));
  }

  #enqueue(work: (connection: SqlConnection) => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(async () => {
      const { connection } = await this.#connect();
      if (!this.#inTransaction) await connection.execute('BEGIN');
      this.#inTransaction = true;
      await work(connection);
    });
    // The next write or commit reports the failure.
    this.#queue.catch(() => undefined);
    return this.#queue;
  }

  async #writerFor(shape: TableShape): Promise<TableWriter> {
    const known = this.#writers.get(shape);
    if (known) return known;
    const name = qualifiedName(shape);
    let table = this.#tables.get(name);
    if (!table || table.misfit(shape)) {
      // The user may have altered the target since we looked.
      await this.#queue;
      [table] = await this.#describe([shape]);
    }
    const misfit = table ? table.misfit(shape) : { message: 'it does not exist.', fix: 'Start the extraction again.' };
    if (!table || misfit) {
      throw new TailraceError(
        'shape-mismatch',
        `The target table for ${name} does not fit: ${misfit?.message}`,
        misfit?.fix,
      );
    }
    requirePassed(table.faults);
    const writer = table.writer(shape);
    this.#writers.set(shape, writer);
    return writer;
  }

  async #describe(shapes: TableShape[]): Promise<(TargetTable | undefined)[]> {
    const found = await (await this.#connect()).connection.findTables(await this.#namesOf(shapes));
    shapes.forEach((shape, at) => {
      if (found[at]) this.#tables.set(qualifiedName(shape), found[at]);
      else this.#tables.delete(qualifiedName(shape));
    });
    return found;
  }

  async #namesOf(shapes: TableShape[]): Promise<TableName[]> {
    const { defaultSchema } = await this.#connect();
    return shapes.map(({ database, schema, name }) => {
      const keepsSchema = database === 'postgres' && this.#dialect.database === 'postgres';
      return { schema: this.#spec.targetSchema ?? (keepsSchema ? schema : defaultSchema), name };
    });
  }

  #connect() {
    return (this.#connected ??= this.#dialect
      .connect()
      .then(async (connection) => ({ connection, ...(await connection.describeServer()) })));
  }
}
