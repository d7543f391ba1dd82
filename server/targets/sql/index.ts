import { setTimeout as sleep } from 'node:timers/promises';
import type { Block } from '@/server/changes/block';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Check, check } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import { RunAgain } from '@/server/run-again';
import type { ChangedShape, KnownColumn } from '@/server/targets/column-history';
import type { ParkedDesk } from '@/server/targets/parked-rows';
import type { ApplicationState, CheckRequest, Destination, LoadedTable, Loader, Target } from '@/server/targets/target';
import { Batch } from './batch';
import type { SqlConnection, SqlDialect, SqlTargetSpec, TableWriter } from './dialect';
import { fenced } from './fence';
import { Loading } from './loading';
import { SqlParkedDesk } from './parking/desk';
import { ParkingLot } from './parking/lot';
import { ParkedStore } from './parking/store';
import { type Plan, planChanges, reachesLongest, ReloadNeeded, runPlan } from './planner';
import { Reshaper } from './reshaper';
import { checkTargetTables, foreignTokens } from './table-checks';
import { type Route, TargetTables } from './tables';

/** About how long a large statement takes to reach a nearby server. */
const SENDING_MS = 4;

/** Any SQL database as a target: what is the same for every dialect. */
export class SqlTarget implements Target {
  readonly streamsBesideLoads = 'freely';
  readonly #spec: SqlTargetSpec;
  readonly #dialect: SqlDialect;
  #connected?: Promise<{ connection: SqlConnection; instance: string; tables: TargetTables; reshaper: Reshaper }>;
  #epoch?: string;
  readonly #routes = new WeakMap<TableShape, Route>();
  readonly #loading: Loading;
  readonly #batch = new Batch(this.#routes, (shape) => this.#routeFor(shape));
  /** The end of the work given to the connection. Once rejected, it rejects all that follows. */
  #queue: Promise<void> = Promise.resolve();
  #inTransaction = false;
  /** The writers that the open transaction has used. Kept only where DDL would commit it. */
  readonly #written = new Set<TableWriter>();
  /** Set if rows are parked, or may be. */
  #lot?: ParkingLot;
  /** By qualified source name, the last shape that called for a change to the table. */
  readonly #altered = new Map<string, TableShape>();

  constructor(spec: SqlTargetSpec, dialect: SqlDialect) {
    this.#spec = spec;
    this.#dialect = dialect;
    this.#loading = new Loading({
      application: spec.application,
      connect: () => this.#connect(),
      routeFor: (shape) => this.#routeFor(shape),
      refit: (shape, known) => this.#refit(shape, known),
      explain: this.#explain,
    });
  }

  get parkedRows(): number {
    return this.#lot?.rowCount ?? 0;
  }

  async check({ tables: shapes, loads, sourceInstance }: CheckRequest): Promise<Check[]> {
    const { connection, instance, tables } = await this.#connect();
    await tables.describe(shapes);
    const stored = await connection.readState();
    const foreign = stored?.state && stored.applicationId !== this.#spec.applicationId && !this.#spec.overwrite;
    const state = foreign ? undefined : stored?.state;
    tables.recall(state);
    const missing = shapes.filter((shape) => !tables.get(shape)).map((shape) => tables.nameOf(shape));
    return [
      check(
        'target-tokens',
        'No other application has its restart tokens under this name.',
        foreign && foreignTokens(this.#spec),
      ),
      ...(await connection.checkServer(missing)),
      ...(await checkTargetTables(tables, shapes, {
        sameDatabase: instance === sourceInstance,
        loads: new Set(loads),
        ours: new Set(Object.entries(state?.tables ?? {}).flatMap(([name, { adopted }]) => (adopted ? [] : name))),
      })),
    ];
  }

  async preview(shape: TableShape): Promise<{ title: string; text: string }[]> {
    return [await (await this.#connect()).tables.preview(shape)];
  }

  async open(): Promise<ApplicationState | undefined> {
    const { connection, tables } = await this.#connect();
    const stored = await connection.readState();
    const foreign = stored !== undefined && stored.applicationId !== this.#spec.applicationId;
    if (foreign && stored.state && !this.#spec.overwrite) {
      const { message, fix } = foreignTokens(this.#spec);
      throw new TailraceError('target-not-empty', message, fix);
    }
    this.#epoch = await connection.takeFence(foreign);
    // The older writer may have committed until the fence ended it.
    const state = (await connection.readState())?.state;
    tables.recall(state);
    if (state) this.#batch.recall(state);
    this.#lot = await ParkingLot.open(connection, this.#spec);
    this.#batch.parks = this.#spec.refusedRows === 'park';
    return state;
  }

  async locate(shapes: TableShape[]): Promise<Destination[]> {
    const { tables } = await this.#connect();
    const found = await tables.describe(shapes);
    return shapes.map((shape, at) => ({
      name: qualifiedName(tables.nameOf(shape)),
      missing: !found[at],
      ...(shape.database === 'mysql' && found[at]?.inCascade && { tied: true }),
    }));
  }

  async startLoad(loads: LoadedTable[], state: ApplicationState): Promise<void> {
    const { tables } = await this.#connect();
    for (const { shape } of loads) if (!tables.get(shape)) await this.#lot?.clear(qualifiedName(shape));
    return this.#loading.start(loads, state);
  }

  openLoader(): Promise<Loader> {
    return this.#loading.openLoader();
  }

  copiedParts(): Promise<Set<string>> {
    return this.#loading.copiedParts();
  }

  async prepare(shapes: TableShape[]): Promise<void> {
    await (await this.#connect()).tables.createMissing(shapes, false);
  }

  async reshape(shapes: ChangedShape[]): Promise<void> {
    const { reshaper } = await this.#connect();
    for (const shape of shapes) await reshaper.alter(shape, await reshaper.stepsFor(shape));
  }

  async dropColumns(shape: TableShape, names: string[]): Promise<string[]> {
    return (await this.#connect()).reshaper.dropColumns(shape, names);
  }

  async parked(): Promise<ParkedDesk> {
    const { connection, tables } = await this.#connect();
    return new SqlParkedDesk(new ParkedStore(connection, this.#spec.applicationId), tables);
  }

  async write({ bytes }: Block): Promise<void> {
    await this.#batch.add(bytes).catch(this.#explain);
    if (!this.#batch.full) return;
    const plan = this.#flush();
    // Planning the next batch holds up this thread, so it waits until the server has something long to do.
    await Promise.race([this.#queue, ...(plan ? [reachesLongest(plan).then(() => sleep(SENDING_MS))] : [])]);
  }

  commit(state: ApplicationState): Promise<void> {
    this.#flush();
    this.#batch.recall(state);
    return this.#enqueue(async (connection) => {
      const { reshaper } = await this.#connect();
      for (const shape of await this.#loading.finish(state)) {
        this.#routes.delete(shape);
        await reshaper.finishLoad(shape);
      }
      failpoint('target-applied');
      await connection.saveState(state);
      failpoint('target-tokens-written');
      await connection.control('COMMIT');
      this.#inTransaction = false;
      this.#written.clear();
      await reshaper.tidy();
    });
  }

  async forget(): Promise<void> {
    const { connection } = await this.#connect();
    await this.#loading.forget(connection);
    const parked = new ParkedStore(connection, this.#spec.applicationId);
    if (await parked.exists()) await parked.remove();
    await connection.deleteState();
  }

  close(): Promise<void> {
    return this.#dialect.close();
  }

  #flush(): Plan | undefined {
    const changes = this.#batch.take();
    if (changes.length === 0) return undefined;
    // A value that was refused must not even be encoded.
    const unfit = this.#lot && changes.some(({ refused }) => refused);
    const plan = unfit
      ? { changes, writers: changes.map(({ table }) => table), statements: undefined }
      : planChanges(changes);
    void this.#enqueue((connection, first) => {
      if (connection.database === 'mysql') for (const writer of plan.writers) this.#written.add(writer);
      return this.#lot ? this.#lot.run(plan, first) : runPlan(connection, plan, first);
    });
    return plan;
  }

  /** `first` says that the transaction holds nothing yet. */
  #enqueue(work: (connection: SqlConnection, first: boolean) => Promise<void>): Promise<void> {
    const run = async () => {
      const { connection } = await this.#connect();
      const first = !this.#inTransaction;
      if (first) await connection.control('BEGIN');
      this.#inTransaction = true;
      await work(connection, first);
    };
    this.#queue = this.#queue.then(() => run().catch(this.#explain));
    // The next write or commit reports the failure.
    this.#queue.catch(() => undefined);
    return this.#queue;
  }

  readonly #explain = async (error: unknown): Promise<never> => {
    if (error instanceof ReloadNeeded) throw error.for(this.#spec.application);
    if (!(error instanceof TailraceError) || error.code !== 'connection-failed') throw error;
    // A newer writer ends our connections. Taking that for a network fault, we would come back and end its.
    const stored = await this.#dialect
      .connect()
      .then((connection) => connection.readState())
      .catch(() => undefined);
    throw stored && this.#epoch && BigInt(stored.epoch) > BigInt(this.#epoch) ? fenced(this.#spec) : error;
  };

  async #routeFor(shape: TableShape): Promise<Route> {
    const { tables } = await this.#connect();
    let route = this.#routes.get(shape);
    if (route) return route;
    if ((shape as ChangedShape).changed) {
      await this.#follow(shape);
    } else if (tables.misfit(shape)) {
      // The user may have altered the target since we looked.
      await this.#queue;
      await tables.describe([shape]);
    }
    this.#routes.set(shape, (route = tables.route(shape)));
    return route;
  }

  /** Alters a table between the rows of its old shape and those of its new one. */
  async #follow(shape: TableShape): Promise<void> {
    const { connection, reshaper } = await this.#connect();
    const name = qualifiedName(shape);
    // A shape that comes again later must alter the table again.
    this.#routes.delete(this.#altered.get(name) ?? shape);
    this.#altered.set(name, shape);
    this.#flush();
    await this.#queue;
    const steps = await reshaper.stepsFor(shape);
    if (steps.length === 0) return;
    if (connection.database === 'postgres') return this.#enqueue(() => reshaper.alter(shape, steps));
    if (!this.#inTransaction) return reshaper.alter(shape, steps);

    // MySQL's DDL would commit half a UOW. So that is undone, and read again into the altered table.
    await connection.control('ROLLBACK');
    const usesOldNames = [...this.#written].some((writer) => qualifiedName(writer.shape) === name);
    if (usesOldNames && steps.some(({ kind }) => kind === 'rename')) throw new RunAgain({ stale: name });
    await reshaper.alter(shape, steps);
    throw new RunAgain();
  }

  async #refit(shape: TableShape, known: KnownColumn[]): Promise<() => Promise<void>> {
    const empty = await (await this.#connect()).reshaper.refit(shape, known);
    return () => empty().then(() => this.#lot?.clear(qualifiedName(shape)));
  }

  #connect() {
    return (this.#connected ??= this.#dialect.connect().then(async (connection) => {
      const { instance, defaultSchema } = await connection.describeServer();
      const { database } = this.#dialect;
      const tables = new TargetTables(this.#spec, { connection, database, defaultSchema });
      return { connection, instance, tables, reshaper: new Reshaper(connection, tables) };
    }));
  }
}
