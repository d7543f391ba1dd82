import { type Block, isChange } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { qualifiedName } from '@/server/changes/table';
import { splitToken } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import { RunAgain } from '@/server/run-again';
import type { RunSettings } from '@/server/schemas/run-settings';
import type { SecondaryIndex, Snapshot, SnapshotPart, Source } from '@/server/sources/source';
import type { ApplicationState, Loader, TableState, Target } from '@/server/targets/target';
import { givingWay } from './give-way';
import { mapSnapshotBlocks } from './map-snapshot';
import type { Meter } from './meter';
import { joining, type PlannedLoad } from './start-plan';
import { type PartToCopy, TableLoad } from './table-load';
import { Throttle } from './throttle';

const LANES = 4;

export interface LoadContext {
  source: Source;
  target: Target;
  meter: Meter;
  settings: RunSettings['load'];
}

/** Resolves to the function that ends the turn. */
export type TakeTurn = () => Promise<() => void>;

/** Copies the planned tables from one snapshot. The calls come in the order `open`, `mark`, `copy`, `join`. */
export class Load {
  readonly #context: LoadContext;
  readonly #snapshot: Snapshot;
  readonly #tables: TableLoad[];
  readonly #throttle: Throttle;
  #open = true;

  private constructor(context: LoadContext, snapshot: Snapshot, tables: TableLoad[]) {
    this.#context = context;
    this.#snapshot = snapshot;
    this.#tables = tables;
    this.#throttle = new Throttle(context.settings?.rowsPerSecond);
  }

  /** Touches only the source. `copied` is from the target's `copiedParts`. */
  static async open(planned: PlannedLoad[], copied: Set<string>, context: LoadContext): Promise<Load> {
    const selections = planned.map(({ table: { shape, columns }, interrupted }) => ({
      schema: shape.schema,
      name: shape.name,
      columns,
      plan: interrupted?.load?.plan,
    }));
    const snapshot = await context.source.snapshot(selections, LANES, context.meter.waitingFor);
    const parts = new Map<string, SnapshotPart[]>(selections.map((table) => [qualifiedName(table), []]));
    for (const part of snapshot.parts) parts.get(qualifiedName(part.shape))!.push(part);
    try {
      const tables = planned.map(
        (load) => new TableLoad(load, parts.get(qualifiedName(load.table.shape))!, snapshot.checkpoint, copied),
      );
      return new Load(context, snapshot, tables);
    } catch (error) {
      await snapshot.close();
      throw error;
    }
  }

  /** Stores that the tables are loading, and makes them ready for rows. */
  async mark(state: ApplicationState): Promise<ApplicationState> {
    for (const table of this.#tables) await table.learnRenames(this.#context.source, state.tables[table.name]);
    const marked = { ...state, tables: { ...state.tables, ...this.#states('loading') } };
    const loaded = this.#tables.map(({ mapping: { shape }, replace, resumed }) => ({ shape, replace, resumed }));
    await this.#context.target.startLoad(loaded, marked, this.#snapshot.checkpoint);
    return marked;
  }

  /** With `takeTurn`, each block is written within a turn. */
  async copy(takeTurn?: TakeTurn): Promise<void> {
    const { source, target, meter } = this.#context;
    const parts = this.#tables.flatMap((table) => table.parts);
    const copiedRows = this.#tables.reduce((sum, table) => sum + table.copiedRows, 0);
    meter.measureLoad(copiedRows, copiedRows + parts.reduce((sum, { part }) => sum + part.estimatedRows, 0));
    const loaders: Promise<Loader>[] = [];
    const inLanes = <Item>(items: Item[], work: (item: Item, loader: Loader, lane: number) => Promise<unknown>) =>
      Promise.all(
        Array.from({ length: Math.min(LANES, items.length) }, async (_, lane) => {
          const loader = await (loaders[lane] ??= target.openLoader());
          for (let item; (item = items.pop());) await work(item, loader, lane);
        }),
      );
    const read = async () => {
      const indexes = await this.#readIndexes();
      // The largest are taken first, so that the lanes finish together.
      parts.sort((a, b) => a.part.estimatedRows - b.part.estimatedRows);
      for (const overlaps of [false, true]) {
        const round = parts.filter(({ part }) => Boolean(part.overlaps) === overlaps);
        await inLanes(round, (part, loader, lane) => this.#copyPart(part, loader, lane, takeTurn));
      }
      return indexes;
    };
    try {
      const indexes = await givingWay(this.#snapshot, read());
      await this.close();
      failpoint('load-copied');
      await inLanes([...this.#tables], async (table, loader) => {
        await loader.finish?.(table.mapping.shape, indexes.get(table) ?? []);
      });
    } catch (error) {
      // Rows from two snapshots can break a constraint that each alone keeps.
      const mixed = this.#tables.some(({ resumed }) => resumed);
      const refused = error instanceof TailraceError && error.code === 'change-refused';
      throw mixed && refused ? new RunAgain({ afresh: true }) : error;
    }
    for (const loader of loaders) await (await loader).close();
    // An idle stream, too, must come to the place where a resumed table is whole.
    if (this.#tables.some(({ resumed }) => resumed)) await source.currentPosition();
  }

  /** Commits the tables with the tokens that join them to the stream. */
  async join(state: ApplicationState): Promise<ApplicationState> {
    const loaded = this.#states('loaded');
    // Tables from different snapshots agree only once the stream has passed them all, and count as loading until then.
    if (this.#tables.some(({ resumed }) => resumed))
      for (const table of Object.values(loaded)) table.lenientUntil ??= splitToken(table.sequence).position;
    const joined = joining(state, loaded);
    await this.#context.target.commit(joined);
    failpoint('load-committed');
    return joined;
  }

  async close(): Promise<void> {
    if (!this.#open) return;
    this.#open = false;
    await this.#snapshot.close();
  }

  #states(when: 'loading' | 'loaded'): Record<string, TableState> {
    return Object.fromEntries(this.#tables.map((table) => [table.name, table[when]]));
  }

  async #readIndexes(): Promise<Map<TableLoad, SecondaryIndex[]>> {
    const indexes = new Map<TableLoad, SecondaryIndex[]>();
    for (const table of this.#context.settings?.copyIndexes ? this.#tables : [])
      indexes.set(table, table.mapIndexes((await this.#snapshot.indexes?.(table.source)) ?? []));
    return indexes;
  }

  async #copyPart({ load, part, mark }: PartToCopy, loader: Loader, lane: number, takeTurn?: TakeTurn): Promise<void> {
    const { mapping } = load;
    const binary = part.readBinary && mapping.unchanged && !part.overlaps;
    if (!(binary && (await loader.copyBinary?.(mapping.shape, this.#binary(part, lane), mark)))) {
      const mapped = mapSnapshotBlocks(this.#blocks(part, lane), mapping, this.#snapshot.checkpoint);
      const blocks = takeTurn ? inTurns(mapped, takeTurn) : mapped;
      await (part.overlaps ? loader.merge!(mapping.shape, blocks) : loader.copy(mapping.shape, blocks, mark));
    }
    failpoint('load-part-copied');
  }

  async *#blocks(part: SnapshotPart, lane: number): AsyncGenerator<Block> {
    const cursor = new BlockCursor();
    for await (const block of part.read(lane)) {
      let rows = 0;
      for (cursor.open(block.bytes); cursor.next();) if (isChange(cursor.kind)) rows++;
      await this.#count(rows);
      yield block;
    }
  }

  async *#binary(part: SnapshotPart, lane: number): AsyncGenerator<Buffer> {
    for await (const { bytes, rows } of part.readBinary!(lane)) {
      await this.#count(rows);
      yield bytes;
    }
  }

  async #count(rows: number): Promise<void> {
    await this.#throttle.pass(rows);
    this.#context.meter.addLoaded(rows);
  }
}

async function* inTurns(blocks: AsyncIterable<Block>, takeTurn: TakeTurn): AsyncGenerator<Block> {
  for await (const block of blocks) {
    const end = await takeTurn();
    try {
      yield block;
    } finally {
      end();
    }
  }
}
