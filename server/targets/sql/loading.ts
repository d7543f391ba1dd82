import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import type { KnownColumn } from '@/server/targets/column-history';
import type { ApplicationState, LoadedTable, Loader } from '@/server/targets/target';
import type { SqlConnection, TargetTable } from './dialect';
import { LoadedParts } from './loaded-parts';
import { PartLoad } from './loader';
import { createIndexes } from './secondary-indexes';
import { notEmpty } from './table-checks';
import type { Route, TargetTables } from './tables';

export interface LoadingHost {
  application: string;
  connect(): Promise<{ connection: SqlConnection; tables: TargetTables }>;
  routeFor(shape: TableShape): Promise<Route>;
  /** Fits an existing table to a reload. Returns the function that empties it. */
  refit(shape: TableShape, known: KnownColumn[]): Promise<() => Promise<void>>;
  explain: (error: unknown) => Promise<never>;
}

/** A SQL target's loads. Loaders use only their own connections, so the stream may go on beside them. */
export class Loading {
  readonly #host: LoadingHost;
  readonly #loads = new Map<TableShape, { route: Route; table: TargetTable; keyed?: Promise<void> }>();

  constructor(host: LoadingHost) {
    this.#host = host;
  }

  async copiedParts(): Promise<Set<string>> {
    return this.#parts((await this.#host.connect()).connection).read();
  }

  async start(loads: LoadedTable[], state: ApplicationState): Promise<void> {
    const { connection, tables } = await this.#host.connect();
    const shapes = loads.map(({ shape }) => shape);
    const existing = await tables.describe(shapes);
    const empties: (() => Promise<void>)[] = [];
    for (const [at, { shape, replace, resumed }] of loads.entries()) {
      const table = existing[at];
      if (!table) continue;
      if (replace && !resumed)
        empties.push(await this.#host.refit(shape, state.tables[qualifiedName(shape)]?.columns ?? []));
      else await this.#host.routeFor(shape);
      if (replace || resumed || !(await table.hasRows(connection))) continue;
      const { message, fix } = notEmpty(table);
      throw new TailraceError('target-not-empty', message, fix);
    }
    // A load can be resumed only once its table has been emptied.
    await connection.saveState(withoutFreshLoads(state, loads));
    failpoint('load-marked');
    for (const empty of empties) await empty();
    await tables.createMissing(shapes, true);
    await connection.saveState(state);
    for (const shape of shapes)
      this.#loads.set(shape, { route: await this.#host.routeFor(shape), table: tables.get(shape)! });
  }

  async openLoader(): Promise<Loader> {
    const { explain } = this.#host;
    const connection = await (await this.#host.connect()).connection.fork();
    const parts = this.#parts(connection);
    const load = (shape: TableShape) => new PartLoad(connection, this.#loads.get(shape)!.route, parts);
    const addKeys = (shape: TableShape) => {
      const entry = this.#loads.get(shape)!;
      return (entry.keyed ??= entry.table.addKeys?.(connection, shape) ?? Promise.resolve());
    };
    return {
      copy: (shape, blocks, part) => load(shape).fromBlocks(blocks, part).catch(explain),
      copyBinary: (shape, data, part) => load(shape).fromBinary(data, part).catch(explain),
      merge: (shape, blocks) =>
        addKeys(shape)
          .then(() => load(shape).merge(blocks))
          .catch(explain),
      finish: (shape, indexes) =>
        addKeys(shape)
          .then(() => createIndexes(connection, this.#loads.get(shape)!.table, shape, indexes))
          .catch(explain),
      close: () => connection.close(),
    };
  }

  /** Part of the commit of `state`. Returns the shapes whose loads that commit ends. */
  async finish(state: ApplicationState): Promise<TableShape[]> {
    const loaded = [...this.#loads.keys()].filter((shape) => state.tables[qualifiedName(shape)]?.phase !== 'loading');
    if (loaded.length === 0) return loaded;
    const { connection, tables } = await this.#host.connect();
    for (const shape of loaded) {
      const { table, keyed } = this.#loads.get(shape)!;
      if (!keyed) await table.addKeys?.(connection, shape);
      this.#loads.delete(shape);
    }
    if (this.#loads.size === 0) await this.#parts(connection).forget();
    await tables.describe(loaded);
    return loaded;
  }

  async forget(connection: SqlConnection): Promise<void> {
    if (await connection.readState()) await this.#parts(connection).forget();
  }

  #parts(connection: SqlConnection): LoadedParts {
    return new LoadedParts(connection, this.#host.application);
  }
}

function withoutFreshLoads(state: ApplicationState, loads: LoadedTable[]): ApplicationState {
  const tables = { ...state.tables };
  for (const { shape, resumed } of loads) {
    const name = qualifiedName(shape);
    if (!resumed && tables[name]) tables[name] = { ...tables[name], load: undefined };
  }
  return { ...state, tables };
}
