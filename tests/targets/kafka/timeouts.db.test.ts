import { describe, expect, test, vi } from 'vitest';
import { TopicReader } from '@/demo/servers/kafka-reader';
import { splitToken } from '@/server/changes/token';
import { checkpointAt, insert, shapeOf, snapshotBlocks } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { connectTarget, stateAt, Writer } from '@/tests/targets/contract';
import { range, useKafka } from './broker';

const TIMEOUT_MS = 4000;
const orders = shapeOf('orders', { id: 'integer', note: 'text' });
/** Several blocks. */
const rows = range(4000).map((id) => ({ id, note: 'x'.repeat(1500) }));

describe.skipIf(missing('kafka'))('a broker with a short transaction timeout', () => {
  const kafka = useKafka({
    settings: {
      'transaction.max.timeout.ms': TIMEOUT_MS,
      'transaction.abort.timed.out.transaction.cleanup.interval.ms': 100,
    },
  });

  async function untilTransactionOpens(topic: string) {
    const reader = new TopicReader(kafka.server.url);
    await expect.poll(async () => (await reader.ends(topic, true))[0], { timeout: 30_000 }).toBeGreaterThan(0);
    reader.close();
  }

  /** Runs `work` with our clock, and not the broker's, moved on by half the timeout. */
  async function later<Result>(work: () => Promise<Result>) {
    const now = Date.now;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + TIMEOUT_MS / 2);
    return work().finally(() => clock.mockRestore());
  }

  async function startLargeUow(options: object) {
    const site = kafka.site(options);
    const writer = await Writer.start(site.spec, [orders]);
    await writer.commit();
    const [first, second, ...rest] = writer.stream.uow(rows.map((row) => insert(orders, row))).take();
    for (const block of [first, second]) await writer.target.write(block);
    await untilTransactionOpens(site.topic(orders));
    return { site, writer, rest };
  }

  test('a UOW that outlasts it stops, offers mid-UOW checkpoints, and shows nothing', async () => {
    const { site, writer, rest } = await startLargeUow({});
    // This waits until the broker has aborted the transaction.
    expect(await site.records(orders)).toEqual([]);
    const finish = async () => {
      for (const block of rest) await writer.target.write(block);
      await writer.commit();
    };
    await expect(finish()).rejects.toMatchObject({
      code: 'timeout',
      fix: expect.stringContaining('midUowCheckpoints'),
    });
    expect(await site.records(orders)).toEqual([]);
  });

  test("a mid-UOW checkpoint moves the table's token to exactly what consumers can see", async () => {
    const { site, writer, rest } = await startLargeUow({ midUowCheckpoints: true });
    await later(() => writer.target.write(rest[0]));
    await writer.target.write(rest[1]);
    await writer.target.close();
    const { stored } = await Writer.start(site.spec, [orders]);
    const { position, index } = splitToken(stored.tables['public.orders'].sequence);
    expect([stored.checkpoint, position]).toEqual([checkpointAt(0), checkpointAt(1).position]);
    expect((await site.records(orders)).map(({ key }) => Number(key))).toEqual(range(index + 1));
  });

  test('a long load commits in parts, and if it is cut short the next begins with a truncate', async () => {
    const site = kafka.site();
    const target = await connectTarget(site.spec);
    await target.open();
    await target.startLoad(
      [{ shape: orders, replace: false }],
      stateAt(checkpointAt(0), [orders], 'loading'),
      checkpointAt(0),
    );
    const loader = await target.openLoader();
    await loader.copy(orders, snapshotBlocks(orders, rows.slice(0, 1000)));
    await untilTransactionOpens(site.topic(orders));
    await later(() => loader.copy(orders, snapshotBlocks(orders, rows.slice(1000, 1001))));
    await target.close();

    await Writer.start(site.spec, [orders], { orders: rows.slice(0, 1) });
    const operations = (await site.changes(orders)).map(({ op }) => op);
    expect(operations).toEqual([...Array(1001).fill('insert'), 'truncate', 'insert']);
  });
});
