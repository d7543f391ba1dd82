import { type Block, isChange } from '@/server/changes/block';
import { BlockCursor, type Uow } from '@/server/changes/block-cursor';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { tokensAt } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import { type CompiledMapping, compileMapping } from '@/server/mapping/extraction-map';
import type { Snapshot, SnapshotPart, Source } from '@/server/sources/source';
import type { ApplicationState, Target } from '@/server/targets/target';
import { BlockRewriter } from './block-rewriter';
import { stateOf } from './ledger';
import type { Meter } from './meter';
import type { PlannedLoad, StartPlan } from './start-plan';

const LANES = 4;

/** Copies the planned tables from one snapshot, and commits them with tokens that join them to the stream. */
export async function load(
  { state, loads }: StartPlan,
  source: Source,
  target: Target,
  meter: Meter,
): Promise<ApplicationState> {
  const names = loads.map(({ table }) => qualifiedName(table.shape));
  meter.set({ state: 'loading', load: { tables: names, rows: 0, estimatedRows: 0 } });
  const selections = loads.map(({ table: { shape, columns } }) => ({
    schema: shape.schema,
    name: shape.name,
    columns,
  }));
  const snapshot = await source.snapshot(selections, LANES, meter.waitingFor);
  try {
    const shapes = new Map(snapshot.parts.map(({ shape }) => [qualifiedName(shape), shape]));
    const mappings = new Map(names.map((name, at) => [name, mappingFor(loads[at]!, shapes.get(name)!)]));
    const loaded = loads.map(({ replace }, at) => ({ shape: mappings.get(names[at]!)!.shape, replace }));
    await target.startLoad(loaded, state, snapshot.checkpoint);
    await copyParts(snapshot, mappings, target, meter);
    failpoint('load-copied');

    const tables = { ...state.tables };
    for (const [name, { shape }] of mappings) {
      const columns = shape.columns.map((column): [number, string] => [column.id, column.name]);
      tables[name] = { ...tables[name]!, ...tokensAt(snapshot.checkpoint), columns, phase: 'streaming' };
    }
    const joined = stateOf(tables, state.checkpoint);
    await target.commit(joined);
    failpoint('load-committed');
    meter.set({ load: undefined });
    return joined;
  } finally {
    await snapshot.close();
  }
}

function mappingFor({ table }: PlannedLoad, today: TableShape): CompiledMapping {
  if (today.tableId === table.shape.tableId) return compileMapping(today, table);
  throw new TailraceError(
    'gap',
    `${qualifiedName(today)} is no longer the table that was registered, so its changes are not captured.`,
    'Run `tailrace apply`, which registers the table again.',
  );
}

async function copyParts(
  snapshot: Snapshot,
  mappings: Map<string, CompiledMapping>,
  target: Target,
  meter: Meter,
): Promise<void> {
  // The largest are taken first, so that the lanes finish together.
  const waiting = snapshot.parts.toSorted((a, b) => a.estimatedRows - b.estimatedRows);
  const progress = {
    tables: [...mappings.keys()],
    rows: 0,
    estimatedRows: waiting.reduce((sum, part) => sum + part.estimatedRows, 0),
  };
  meter.set({ load: progress });
  const uow: Uow = { ...snapshot.checkpoint, id: '', user: '', commitTimeUs: BigInt(Date.now()) * 1000n };

  async function* mapped(
    part: SnapshotPart,
    lane: number,
    { shape, writeRow }: CompiledMapping,
    rewriter: BlockRewriter,
  ): AsyncGenerator<Block> {
    const cursor = new BlockCursor();
    for await (const { bytes } of part.read(lane)) {
      let rows = 0;
      for (cursor.open(bytes); cursor.next();) {
        if (!isChange(cursor.kind)) {
          rewriter.shape(cursor.handle, shape);
          continue;
        }
        rewriter.change(cursor, writeRow, () => uow);
        rows++;
      }
      yield rewriter.take();
      progress.rows += rows;
      meter.addRows(rows);
    }
  }

  async function* binary(part: SnapshotPart, lane: number): AsyncGenerator<Buffer> {
    for await (const { bytes, rows } of part.readBinary!(lane)) {
      yield bytes;
      progress.rows += rows;
      meter.addRows(rows);
    }
  }

  const runLane = async (lane: number) => {
    const [loader, rewriter] = [await target.openLoader(), new BlockRewriter()];
    for (let part; (part = waiting.pop());) {
      const mapping = mappings.get(qualifiedName(part.shape))!;
      if (part.readBinary && !mapping.writeRow && (await loader.copyBinary?.(mapping.shape, binary(part, lane))))
        continue;
      await loader.copy(mapping.shape, mapped(part, lane, mapping, rewriter));
    }
    await loader.close();
  };
  await Promise.all(Array.from({ length: Math.min(LANES, waiting.length) }, (_, lane) => runLane(lane)));
}
