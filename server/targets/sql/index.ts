import { setTimeout as sleep } from 'node:timers/promises';
import type { Block } from '@/server/changes/block';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Check, check } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import type { ApplicationState, CheckRequest, Destination, LoadedTable, Loader, Target } from '@/server/targets/target';
import { Batch } from './batch';
import type { SqlConnection, SqlDialect, SqlTargetSpec } from './dialect';
import { fenced } from './fence';
import { Loading } from './loading';
import { type Plan, planChanges, reachesLargest, ReloadNeeded, runPlan } from './planner';
import { checkTargetTables, foreignTokens } from './table-checks';
import { type Route, TargetTables } from './tables';

/** About how long a large statement takes to reach a nearby server. */
const SENDING_MS = 4;

/** Any SQL database as a target: what is the same for every dialect. */
export class SqlTarget implements Target {
  readonly streamsBesideLoads = 'freely';
  readonly #spec: SqlTargetSpec;
  readonly #dialect: SqlDialect;
  #connected?: Promise<{ connection: SqlConnection; instance: string; tables: TargetTables }>;
  #epoch?: string;
  readonly #routes = new WeakMap<TableShape, Route>();
  readonly #loading: Loading;
  readonly #batch = new Batch(this.#routes, (shape) => this.#routeFor(shape));
  /** The end of the work given to the connection. Once rejected, it rejects all that follows. */
  #queue: Promise<void> = Promise.resolve();
  #inTransaction = false;

  constructor(spec: SqlTargetSpec, dialect: SqlDialect) {
    this.#spec = spec;
    this.#dialect = dialect;
    this.#loading = new Loading({
      application: spec.application,
      connect: () => this.#connect(),
      routeFor: (shape) => this.#routeFor(shape),
      explain: this.#explain,
    });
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

  startLoad(loads: LoadedTable[], state: ApplicationState): Promise<void> {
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

  async write({ bytes }: Block): Promise<void> {
    await this.#batch.add(bytes).catch(this.#explain);
    if (!this.#batch.full) return;
    const plan = this.#flush();
    // Planning the next batch holds up this thread, so it waits until the server has something long to do.
    await Promise.race([this.#queue, ...(plan ? [reachesLargest(plan).then(() => sleep(SENDING_MS))] : [])]);
  }

  commit(state: ApplicationState): Promise<void> {
    this.#flush();
    this.#batch.recall(state);
    return this.#enqueue(async (connection) => {
      for (const shape of await this.#loading.finish(state)) this.#routes.delete(shape);
      failpoint('target-applied');
      await connection.saveState(state);
      failpoint('target-tokens-written');
      await connection.control('COMMIT');
      this.#inTransaction = false;
    });
  }

  async forget(): Promise<void> {
    const { connection } = await this.#connect();
    await this.#loading.forget(connection);
    await connection.deleteState();
  }

  close(): Promise<void> {
    return this.#dialect.close();
  }

  #flush(): Plan | undefined {
    const changes = this.#batch.take();
    if (changes.length === 0) return undefined;
    const plan = planChanges(changes);
    void this.#enqueue((connection, first) => runPlan(connection, plan, first));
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
    if (tables.misfit(shape)) {
      // The user may have altered the target since we looked.
      await this.#queue;
      await tables.describe([shape]);
    }
    this.#routes.set(shape, (route = tables.route(shape)));
    return route;
  }

  #connect() {
    return (this.#connected ??= this.#dialect.connect().then(async (connection) => {
      const { instance, defaultSchema } = await connection.describeServer();
      const { database } = this.#dialect;
      return { connection, instance, tables: new TargetTables(this.#spec, { connection, database, defaultSchema }) };
    }));
  }
}
