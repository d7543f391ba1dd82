import { describe, expect, onTestFinished, test } from 'vitest';
import type { RowImage } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Checkpoint, tokenThrough } from '@/server/changes/token';
import { type ConfiguredTarget, openTarget } from '@/server/targets';
import type { ApplicationState, TableState, Target } from '@/server/targets/target';
import {
  type Change,
  checkpointAt,
  insert,
  type PlainChange,
  remove,
  type Row,
  shapeOf,
  snapshotBlocks,
  TestStream,
  truncate,
  update,
} from '@/tests/support/blocks';
import { ModelTable, randomChange, seededRandom, sorted } from './contract-model';

/** A fresh, empty place to deliver to. It reads back what a consumer sees, as canonical text. */
export type Site = {
  /** Over the defaults, such as `url` and `options`. */
  spec: Partial<ConfiguredTarget> & { url: string };
} & (
  | { rows(shape: TableShape): Promise<RowImage[]> }
  /** In order for each key, with loaded rows as inserts. */
  | { changes(shape: TableShape): Promise<Pick<PlainChange, 'op' | 'before' | 'after'>[]> }
);

export function stateAt(
  checkpoint: Checkpoint,
  shapes: TableShape[],
  phase: TableState['phase'] = 'streaming',
): ApplicationState {
  const tables = shapes.map((shape): [string, TableState] => [
    qualifiedName(shape),
    {
      registrationId: shape.name,
      destination: shape.name,
      selection: '{}',
      columns: shape.columns.map(({ id, name }) => [id, name]),
      phase,
      sequence: tokenThrough(checkpointAt(0).position),
      restart: checkpointAt(0).restart,
    },
  ]);
  return { checkpoint, tables: Object.fromEntries(tables) };
}

/** Closed when the test ends. */
export async function connectTarget(spec: Site['spec']): Promise<Target> {
  const defaults = { application: 'app', applicationId: 'app-1', group: 'shop', overwrite: false, options: {} };
  const target = await openTarget({ mode: 'continuous', ...defaults, ...spec });
  onTestFinished(() => target.close());
  return target;
}

/** Calls a target in the order that the pipeline does. */
export class Writer {
  private constructor(
    readonly target: Target,
    readonly shapes: TableShape[],
    readonly stored: ApplicationState | undefined,
    readonly stream: TestStream,
  ) {}

  /** `loads` has the rows to load, by table name. */
  static async start(spec: Site['spec'], shapes: TableShape[], loads?: Record<string, Row[]>): Promise<Writer> {
    const target = await connectTarget(spec);
    const stored = await target.open();
    const writer = new Writer(target, shapes, stored, new TestStream(parseInt(stored?.checkpoint.position ?? '0', 16)));
    await target.locate(shapes);
    if (loads) await writer.#load(loads);
    await target.prepare(shapes);
    return writer;
  }

  get state(): ApplicationState {
    return stateAt(this.stream.checkpoint, this.shapes);
  }

  async write(...changes: (Change | Change[])[]): Promise<void> {
    for (const block of this.stream.uow(...changes).take()) await this.target.write(block);
  }

  commit(): Promise<void> {
    return this.target.commit(this.state);
  }

  /** One UOW, committed. */
  async deliver(...changes: (Change | Change[])[]): Promise<void> {
    await this.write(...changes);
    await this.commit();
  }

  async #load(loads: Record<string, Row[]>): Promise<void> {
    const { target, shapes, stream } = this;
    const tables = shapes.map((shape) => ({ shape, replace: this.stored !== undefined }));
    await target.startLoad(tables, stateAt(stream.checkpoint, shapes, 'loading'), stream.checkpoint);
    const lanes = [0, 1].map(async (lane) => {
      const loader = await target.openLoader();
      for (const shape of shapes) {
        const part = (loads[shape.name] ?? []).filter((_, at) => at % 2 === lane);
        await loader.copy(shape, snapshotBlocks(shape, part));
      }
      await loader.close();
    });
    await Promise.all(lanes);
    await this.commit();
  }
}

const orders = shapeOf('orders', { id: 'integer', amount: 'bigint', note: 'text' }, { fullImages: true });
const clicks = shapeOf('clicks', { page: 'integer', visitor: 'text' }, { key: [] });
const order = (id: number, note: string | null = 'new') => ({ id, amount: id * 10, note });
const range = (count: number) => [...Array(count).keys()];

async function rowsAt(site: Site, shape: TableShape): Promise<RowImage[]> {
  if ('rows' in site) return sorted(await site.rows(shape));
  const table = new ModelTable(shape);
  for (const change of await site.changes(shape)) table.apply(change);
  return sorted(table.rows);
}

/** What every target must do. Call it inside a `describe` that has started the server. */
export function targetContract(newSite: () => Promise<Site>): void {
  describe('the target contract', () => {
    test('a new application passes its checks, which change nothing', async () => {
      const { spec } = await newSite();
      const target = await connectTarget(spec);
      const checks = await target.check({ tables: [orders, clicks], loads: [orders], sourceInstance: 'elsewhere' });
      expect(checks.filter(({ result }) => result === 'failed')).toEqual([]);
      expect(await target.open()).toBeUndefined();
      const [first, second] = await target.locate([orders, clicks]);
      expect([first.name, second.name]).toEqual([expect.stringMatching(/./), expect.stringMatching(/./)]);
    });

    test('a commit stores every kind of change together with the state', async () => {
      const site = await newSite();
      const writer = await Writer.start(site.spec, [orders, clicks]);
      const click = { page: 1, visitor: null };
      await writer.deliver([1, 2, 3].map((id) => insert(orders, order(id))));
      await writer.deliver(insert(clicks, { page: 9, visitor: 'gone' }));
      await writer.deliver(truncate(clicks), insert(clicks, click), insert(clicks, click), insert(clicks, click));
      await writer.deliver(
        update(orders, order(1, 'paid'), order(1)),
        update(orders, order(20), order(2)),
        remove(orders, order(3)),
        remove(clicks, click),
      );
      await writer.target.close();

      expect(await rowsAt(site, orders)).toEqual(sorted([order(1, 'paid'), order(20)]));
      expect(await rowsAt(site, clicks)).toEqual(sorted([click, click]));
      expect((await Writer.start(site.spec, [orders, clicks])).stored).toEqual(writer.state);
    });

    test('values arrive exactly, with NULL apart from empty', async () => {
      const site = await newSite();
      const notes = [
        null,
        '',
        ' ',
        'NULL',
        '\\N',
        'a\tb\r\nc\\',
        `"quoted", 'too'`,
        '\uFEFFé漢😀',
        'x'.repeat(300_000),
      ];
      const rows = notes.map((note, id) => ({ id, amount: `${id % 2 ? '-' : ''}9223372036854775807`, note }));
      const writer = await Writer.start(site.spec, [orders]);
      await writer.deliver(rows.map((row) => insert(orders, row)));
      expect(await rowsAt(site, orders)).toEqual(sorted(rows));
    });

    test('what is not committed never appears, however large, and is delivered once by the next writer', async () => {
      const site = await newSite();
      const rows = range(6000).map((id) => order(id + 2, 'x'.repeat(1500)));
      const first = await Writer.start(site.spec, [orders]);
      await first.deliver(insert(orders, order(1)));
      const committed = first.state;
      await first.write(rows.map((row) => insert(orders, row)));
      await first.target.close();

      const second = await Writer.start(site.spec, [orders]);
      expect(second.stored).toEqual(committed);
      expect(await rowsAt(site, orders)).toEqual(sorted([order(1)]));
      await second.deliver(rows.map((row) => insert(orders, row)));
      expect(await rowsAt(site, orders)).toEqual(sorted([order(1), ...rows]));
    });

    test('a newer writer fences out an older one', async () => {
      const site = await newSite();
      const older = await Writer.start(site.spec, [orders]);
      await older.deliver(insert(orders, order(1)));
      await older.write(insert(orders, order(2, 'older')));
      const newer = await Writer.start(site.spec, [orders]);
      await expect(older.commit()).rejects.toMatchObject({ code: 'fenced' });
      await older.target.close();

      expect(newer.stored?.checkpoint).toEqual(checkpointAt(1));
      await newer.deliver(insert(orders, order(2, 'newer')));
      expect(await rowsAt(site, orders)).toEqual(sorted([order(1), order(2, 'newer')]));
    });

    test('commits that overlap take effect in order, and one may hold only progress', async () => {
      const site = await newSite();
      const writer = await Writer.start(site.spec, [orders]);
      await writer.write(insert(orders, order(1, '0')));
      let earlier = writer.commit();
      for (const step of range(5)) {
        await writer.write(update(orders, order(1, `${step + 1}`), order(1, `${step}`)));
        const later = writer.commit();
        await earlier;
        earlier = later;
      }
      await earlier;
      writer.stream.progress();
      await writer.commit();
      await writer.target.close();

      expect(await rowsAt(site, orders)).toEqual(sorted([order(1, '5')]));
      expect((await Writer.start(site.spec, [orders])).stored).toEqual(writer.state);
    });

    test('a load by two loaders joins the stream', async () => {
      const site = await newSite();
      const rows = range(500).map((id) => order(id));
      const writer = await Writer.start(site.spec, [orders, clicks], { orders: rows });
      await writer.deliver(remove(orders, order(0)), update(orders, order(1, 'paid'), order(1)));
      expect(await rowsAt(site, orders)).toEqual(sorted([order(1, 'paid'), ...rows.slice(2)]));
    });

    test('a load that is cut short leaves its tables marked as loading', async () => {
      const { spec } = await newSite();
      const target = await connectTarget(spec);
      const loading = stateAt(checkpointAt(0), [orders], 'loading');
      await target.open();
      await target.locate([orders]);
      await target.startLoad([{ shape: orders, replace: false }], loading, checkpointAt(0));
      await (await target.openLoader()).copy(orders, snapshotBlocks(orders, [order(1)]));
      await target.close();
      expect(await (await connectTarget(spec)).open()).toEqual(loading);
    });

    test('another application of the same name does not inherit the tokens', async () => {
      const { spec } = await newSite();
      const writer = await Writer.start(spec, [orders]);
      await writer.deliver(insert(orders, order(1)));
      await writer.target.close();
      const namesake = await connectTarget({ ...spec, applicationId: 'namesake' });
      expect([undefined, 'target-not-empty']).toContain(await namesake.open().catch(({ code }) => code));
    });

    test('forgetting removes the tokens and leaves the data', async () => {
      const site = await newSite();
      const writer = await Writer.start(site.spec, [orders]);
      await writer.deliver(insert(orders, order(1)));
      await writer.target.close();
      await (await connectTarget(site.spec)).forget();
      expect(await (await connectTarget(site.spec)).open()).toBeUndefined();
      expect(await rowsAt(site, orders)).toEqual(sorted([order(1)]));
    });

    test('random transactions arrive exactly once through writers that die at random', async () => {
      const site = await newSite();
      const random = seededRandom(7);
      const tables = [orders, clicks].map((shape) => new ModelTable(shape));
      const uows = range(40).map(() =>
        range(1 + random(20)).map(() => randomChange(tables[random(2)], random, { keys: 15 })),
      );
      for (let finished = false; !finished;) {
        const writer = await Writer.start(site.spec, [orders, clicks]);
        for (const changes of uows.slice(writer.stream.last).slice(0, 8 + random(8))) {
          await writer.write(changes);
          finished = writer.stream.last === uows.length;
          if (finished || random(3) === 0) await writer.commit();
        }
        await writer.target.close();
      }
      for (const { shape, rows } of tables) expect(await rowsAt(site, shape)).toEqual(sorted(rows));
    });
  });
}
