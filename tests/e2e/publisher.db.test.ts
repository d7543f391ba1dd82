import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { missing } from '@/tests/support/servers';
import { ModelTable, seededRandom, sorted } from '@/tests/targets/contract-model';
import { changeOf, decoderOf } from '@/tests/targets/formats/decode';
import { sequenceOf, useKafka } from '@/tests/targets/kafka/broker';
import { shapeOf } from '@/tests/support/blocks';
import { eventually, type Flow, ORDERS, useFlows } from './flow';

const COUNTERS =
  'CREATE TABLE counters (id integer PRIMARY KEY, count integer); INSERT INTO counters SELECT generate_series(1, 50), 0';

describe.skipIf(missing('postgres-18', 'kafka'))('PostgreSQL to log files to Kafka', () => {
  const createFlow = useFlows();
  const kafka = useKafka();

  function configOf(flow: Flow, publishers: Record<string, object>, group: object = {}) {
    const { connections, groups } = flow.config(group, null);
    const entries = Object.entries(publishers).map(([name, keys]) => [
      name,
      { group: 'shop', target: 'events', topic: `${name}.{table}`, ...keys },
    ]);
    return {
      connections: { ...connections, events: { url: kafka.server.url } },
      groups,
      publishers: Object.fromEntries(entries),
    };
  }

  async function messagesOf({ tailrace }: Flow, name: string, table: string, topic = `${name}.${table}`) {
    const decode = decoderOf(JSON.parse(await tailrace.run('schema', name, table)));
    return (await kafka.read(topic)).map((record) => ({ record, message: decode(record.value) }));
  }

  test('publish run sends each change once, keeps its structure until it is refreshed, and stops on a lost checkpoint', async () => {
    const flow = await createFlow();
    const { tailrace, source } = flow;
    await tailrace.apply(configOf(flow, { batch: { checkpointTopic: 'batch-checkpoints' } }));
    await source.run(
      `INSERT INTO orders VALUES (4, 'é😀', 4.5)`,
      'UPDATE orders SET id = 10 WHERE id = 1',
      'BEGIN; DELETE FROM orders; ROLLBACK',
    );
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await tailrace.run('publish', 'run', 'batch', '--until-end');
    await source.run('ALTER TABLE orders ADD paid boolean', 'UPDATE orders SET paid = true WHERE id = 2');
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await tailrace.run('publish', 'run', 'batch', '--until-end');

    const published = await messagesOf(flow, 'batch', 'orders');
    expect(published.map(({ message }) => changeOf(message))).toEqual([
      { op: 'insert', after: { id: '4', name: 'é😀', amount: '4.50' } },
      { op: 'delete', before: { id: '1' } },
      { op: 'insert', after: { id: '10', name: 'old 1', amount: '1.00' } },
      { op: 'update', after: { id: '2', name: 'old 2', amount: '2.00' } },
    ]);
    const [{ sequence }] = await flow.dump();
    expect(sequenceOf(published[0].record)).toBe(sequence);
    expect(published[0].message).toMatchObject({
      INFA_SEQUENCE: expect.stringContaining(`,${sequence},`),
      INFA_TABLE_NAME: 'd8shop.public_orders',
    });

    const refreshed = await tailrace.run('schema', 'batch', 'public.orders', '--refresh');
    expect(JSON.parse(refreshed).fields.map(({ name }) => name)).toContain('paid');
    await (await kafka.admin()).deleteTopics({ topics: ['batch-checkpoints'] });
    expect(await tailrace.attempt('publish', 'run', 'batch', '--until-end')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('checkpoint of batch is gone'),
    });
  });

  test('the Listener fans one group out through filters and maps, and two groups into one topic', async () => {
    const flow = await createFlow(`${ORDERS}; ${COUNTERS}`);
    const other = await createFlow();
    const tables = ['public.counters', { name: 'public.orders', maps: { plain: { drop: 'name' } } }];
    const merged = { topic: 'merged', format: 'generic', tables: ['public.ord*'] };
    const config = configOf(
      flow,
      {
        loaded: { initialLoad: true, types: 'native', tables: [{ name: 'public.orders', map: 'plain' }] },
        east: merged,
        west: { ...merged, group: 'other', delivery: 'at-least-once' },
      },
      { tables },
    );
    Object.assign(config.connections, { other: { url: other.source.url } });
    Object.assign(config.groups, { other: { connection: 'other', tables: ['public.*'] } });
    await flow.tailrace.apply(config);
    flow.tailrace.start();
    await flow.tailrace.wait('loaded');
    await flow.source.run('DELETE FROM orders WHERE id = 1', 'DELETE FROM counters');
    await other.source.run('DELETE FROM orders WHERE id = 2');
    await Promise.all(['loaded', 'east', 'west'].map((name) => flow.tailrace.wait(name)));

    const loaded = (await messagesOf(flow, 'loaded', 'orders')).map(({ message }) => changeOf(message));
    expect(loaded.map(({ op, before, after }) => `${op} ${(after ?? before).id}`)).toEqual([
      'insert 1',
      'insert 2',
      'insert 3',
      'delete 1',
    ]);
    expect(Object.keys(loaded[0].after)).toEqual(['id', 'amount']);
    const both = await messagesOf(flow, 'east', 'orders', 'merged');
    expect(both.map(({ message }) => `${message.meta_data[1].value} ${message.columns[0].value}`).sort()).toEqual([
      'd8other.public_orders 2',
      'd8shop.public_orders 1',
    ]);
  });

  test('one mapping serves a publisher and an extraction, which reloads when it changes and can ignore DDL', async () => {
    const flow = await createFlow();
    const { tailrace, source, target } = flow;
    const apply = (more = {}) => {
      const columns = { name: { mask: 'redact' }, twice: { value: 'amount * 2' } };
      const mapping = { name: 'public.orders', targetName: 'sales', filter: 'id > 1' };
      const tables = [{ ...mapping, columns: { ...columns, ...more } }];
      return tailrace.apply({
        ...configOf(
          flow,
          { mapped: { initialLoad: true, tables: [{ ...mapping, columns }] } },
          { tables: [{ name: 'public.orders', replicaIdentity: 'full' }] },
        ),
        extractions: { copy: { group: 'shop', target: 'warehouse', schemaChanges: 'ignore', tables } },
      });
    };
    await apply();
    tailrace.start();
    await Promise.all([tailrace.wait('mapped'), tailrace.wait('copy')]);
    await source.run('UPDATE orders SET id = 0 WHERE id = 2');
    await tailrace.wait('mapped');
    const changes = (await messagesOf(flow, 'mapped', 'orders', 'mapped.sales')).map(({ message }) =>
      changeOf(message),
    );
    const row = (id) => ({ id: `${id}`, name: '****', amount: `${id}.00`, twice: `${2 * id}.00` });
    expect(changes).toEqual([
      { op: 'insert', after: row(2) },
      { op: 'insert', after: row(3) },
      { op: 'delete', before: row(2) },
    ]);

    await apply({ next: { value: 'id + 1', type: 'integer' } });
    await tailrace.wait('copy');
    await source.run('ALTER TABLE orders ADD paid boolean', `INSERT INTO orders VALUES (4, 'new', 4, true)`);
    await tailrace.wait('copy');
    expect(await target.run('SELECT * FROM sales ORDER BY id')).toEqual(
      [3, 4].map((id) => ({ ...row(id), id, next: id + 1 })),
    );
    expect(await tailrace.run('mapping', 'list', 'copy')).toContain('sales');
  });

  /** A busy source, published with a load to four partitions. Each update raises a row's count by one. */
  async function startBusy(name: string) {
    const flow = await createFlow(COUNTERS);
    await flow.tailrace.apply(configOf(flow, { [name]: { partitions: 4, initialLoad: true, compression: 'lz4' } }));
    const random = seededRandom(4);
    let writing = true;
    const workload = (async () => {
      while (writing) {
        await flow.source.run(`UPDATE counters SET count = count + 1 WHERE id % 10 = ${random(10)}`);
        await sleep(5);
      }
    })();
    onTestFinished(() => ((writing = false), workload));
    const topic = `${name}.counters`;
    const count = async () => (await kafka.read(topic, false)).length;
    return {
      flow,
      topic,
      random,
      /** Resolves once more has been published than at the call. */
      async progress() {
        const before = await count();
        await eventually(count).toBeGreaterThan(before);
      },
      /** Stops writing, and checks the whole history for loss, duplicates and order. */
      async verify() {
        writing = false;
        await workload;
        await flow.tailrace.wait(name);
        const model = new ModelTable(shapeOf('counters', { id: 'integer', count: 'integer' }));
        const last = new Map<string, { count: number; sequence: string }>();
        for (const { record, message } of await messagesOf(flow, name, 'counters')) {
          const [before, now] = [last.get(message.id), { count: Number(message.count), sequence: sequenceOf(record) }];
          if (before && (now.count !== before.count + 1 || now.sequence <= before.sequence)) {
            throw new Error(`Row ${message.id} went from ${JSON.stringify(before)} to ${JSON.stringify(now)}.`);
          }
          last.set(message.id, now);
          model.apply(changeOf(message));
        }
        expect(sorted(model.rows)).toEqual(sorted(await flow.source.run('SELECT * FROM counters')));
      },
    };
  }

  test('a table is loaded while another streams, and a kill in between repeats none of the stream', async () => {
    const { flow, progress, verify } = await startBusy('beside');
    const { tailrace, source } = flow;
    const listener = tailrace.start();
    await tailrace.wait('beside');
    await source.run(`CREATE TABLE wide AS SELECT n AS id, repeat('x', 10000) AS filler FROM generate_series(1, 600) n;
                      ALTER TABLE wide ADD PRIMARY KEY (id)`);
    await tailrace.apply(
      configOf(flow, { beside: { partitions: 4, initialLoad: true, load: { rowsPerSecond: 150 } } }),
    );
    const loaded = async () =>
      (await tailrace.status()).find(({ name }) => name === 'beside').activity?.load?.rows ?? 0;
    await eventually(loaded).toBeGreaterThan(0);
    await progress();
    process.kill(listener.workers().get('publisher beside'), 'SIGKILL');
    await verify();
    // A truncate stands for its own partition's rows.
    const held = [[], [], [], []];
    for (const { record, message } of await messagesOf(flow, 'beside', 'wide')) {
      if (changeOf(message).op === 'truncate') held[record.partition] = [];
      else held[record.partition].push(Number(message.id));
    }
    expect(held.flat().sort((a, b) => a - b)).toEqual(Array.from({ length: 600 }, (_, at) => at + 1));
  });

  test('SIGKILL at chosen and at random moments loses and repeats nothing', async () => {
    const { flow, random, progress, verify } = await startBusy('killed');
    const { tailrace } = flow;
    tailrace.spawn(['logger', 'run', 'shop']);
    const publish = (env = {}) => tailrace.spawn(['publish', 'run', 'killed'], env);
    for (const point of ['load-copied', 'target-tokens-written:8']) {
      const run = publish({ TAILRACE_FAILPOINT: point });
      await eventually(() => run.output.stderr).toContain('SIGKILL');
      await run.stop();
    }
    for (let round = 0; round < 4; round++) {
      const run = publish();
      await progress();
      await sleep(random(150));
      process.kill(run.workers().get('publisher killed')!, 'SIGKILL');
      await run.stop();
    }
    publish();
    await verify();
  });

  test('a second publisher of the same name fences the first', async () => {
    const { flow, progress, verify } = await startBusy('twins');
    const { tailrace } = flow;
    tailrace.spawn(['logger', 'run', 'shop']);
    const first = tailrace.spawn(['publish', 'run', 'twins']);
    await progress();
    // Its worker is frozen, as on a host that is cut off, and so knows nothing of losing its place.
    const frozen = first.workers().get('publisher twins')!;
    process.kill(frozen, 'SIGSTOP');
    onTestFinished(() => void (first.workers().size > 0 && process.kill(frozen, 'SIGKILL')));
    process.kill(first.pid, 'SIGKILL');
    tailrace.spawn(['publish', 'run', 'twins']);
    await progress();
    process.kill(frozen, 'SIGCONT');
    await first.ended;
    await progress();
    await verify();
  });

  test('a leader change and a broker crash lose and repeat nothing', async () => {
    const joining = kafka.server.addBroker();
    const { flow, topic, progress, verify } = await startBusy('moved');
    const listener = flow.tailrace.start();
    await progress();
    const worker = listener.workers().get('publisher moved');
    const second = await joining;
    const admin = await kafka.admin();
    const moveTo = async (id: number) => {
      const moved = { [topic]: [0, 1, 2], _tailrace_checkpoints: [0] };
      const topics = Object.entries(moved).map(([name, partitions]) => ({
        topic: name,
        partitionAssignment: partitions.map((partition) => ({ partition, replicas: [id] })),
      }));
      await admin.alterPartitionReassignments({ topics });
      await eventually(async () => (await admin.listPartitionReassignments({})).topics).toEqual([]);
      await progress();
    };
    await moveTo(second.id);
    await moveTo(kafka.server.id);
    expect(listener.workers().get('publisher moved')).toBe(worker);

    await kafka.server.halt({ crash: true });
    await kafka.server.resume();
    await progress();
    await verify();
  });
});
