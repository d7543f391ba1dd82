import { randomBytes } from 'node:crypto';
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { tokenThrough } from '@/server/changes/token';
import { Cluster } from '@/server/targets/kafka/cluster';
import { checkpointAt, insert, remove, shapeOf, truncate, update } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { connectTarget, targetContract, Writer } from '@/tests/targets/contract';
import { changeOf, decoderOf } from '@/tests/targets/formats/decode';
import { range, sequenceOf, useKafka } from './broker';
import { startRegistry } from './registry-double';

const orders = shapeOf('orders', { id: 'integer', note: 'text' });
const items = shapeOf('items', { id: 'integer', name: 'text' });
const order = (id: number, note = 'new') => insert(orders, { id, note });
const faultsOf = async (spec, tables) =>
  (await (await connectTarget(spec)).check({ tables, loads: [], sourceInstance: '' })).filter(
    ({ result }) => result !== 'passed',
  );

describe.skipIf(missing('kafka'))('the Kafka target', () => {
  const kafka = useKafka();
  const createTopic = async (topic: string, config: Record<string, string>, numPartitions = 1) => {
    const configEntries = Object.entries(config).map(([name, value]) => ({ name, value }));
    await (
      await kafka.admin()
    ).createTopics({ topics: [{ topic, numPartitions, configEntries }], waitForLeaders: false });
    await kafka.read(topic);
  };

  targetContract(async () => kafka.site());

  describe('keys and partitions', () => {
    test("Java's consumer reads what we write, compressed or not, in the partitions that Java's producer would choose", async () => {
      // From the tests of Kafka's own murmur2, without the sign and modulo 7.
      const hashes = { '21': -973932308, foobar: -790332482, 'a-little-bit-long-string': -985981536, abc: 479470107 };
      const words = shapeOf('words', { word: 'text', note: 'text' });
      const note = 'é😀 '.repeat(200);
      for (const compression of ['none', 'gzip', 'lz4']) {
        const site = kafka.site({ topic: 'java', partitions: 7, encoding: 'json', compression });
        const writer = await Writer.start(site.spec, [words]);
        await writer.deliver(Object.keys(hashes).map((word) => insert(words, { word, note })));
      }
      const output = await kafka.server.tool(
        'consumer.ConsoleConsumer',
        ...['--topic', 'java', '--from-beginning', '--isolation-level', 'read_committed', '--max-messages', '12'],
        ...['print.partition', 'print.headers', 'print.key'].flatMap((name) => [
          '--formatter-property',
          `${name}=true`,
        ]),
      );
      const lines = output.split('\n').filter((line) => line.startsWith('Partition:'));
      expect(lines).toHaveLength(12);
      for (const [partition, header, key, value] of lines.map((line) => line.split('\t'))) {
        expect(partition).toBe(`Partition:${(hashes[key] & 0x7fffffff) % 7}`);
        expect(header).toMatch(/^tailrace.sequence:00000000000000010000000[0-3]$/);
        expect(JSON.parse(value).note).toEqual({ string: note });
      }
    });

    test('a key change is a delete, a tombstone and an insert, with ascending tokens', async () => {
      const site = kafka.site({ tombstones: true });
      const writer = await Writer.start(site.spec, [orders]);
      await writer.deliver(update(orders, { id: 2, note: 'moved' }, { id: 1 }), remove(orders, { id: 2 }));
      const records = await site.records(orders);
      expect(records.map(({ key, value }) => `${key} ${value ? 'value' : 'null'}`)).toEqual([
        '1 value',
        '1 null',
        '2 value',
        '2 value',
        '2 null',
      ]);
      expect(records.map(sequenceOf)).toEqual([...new Set(records.map(sequenceOf))].sort());
      expect((await site.messages(orders)).filter(Boolean).map(changeOf)).toEqual([
        { op: 'delete', before: { id: '1' } },
        { op: 'insert', after: { id: '2', note: 'moved' } },
        { op: 'delete', before: { id: '2' } },
      ]);
    });

    test('a key change that lacks a value stops, unless partial inserts are allowed', async () => {
      const change = update(orders, { id: 2 }, { id: 1 });
      const strict = await Writer.start(kafka.site().spec, [orders]);
      await expect(strict.deliver(change)).rejects.toThrow(/public.orders \(id\)=\(1\).* column note/);
      const site = kafka.site({ partialInserts: true });
      await (await Writer.start(site.spec, [orders])).deliver(change);
      expect((await site.changes(orders))[1]).toEqual({ op: 'insert', after: { id: '2' } });
    });

    test('keys of several parts cannot be confused, and each kind of key can be chosen', async () => {
      const pairs = shapeOf('pairs', { a: 'text', b: 'text', c: 'text' }, { key: ['a', 'b'], fullImages: true });
      const keysWith = async (options: object) => {
        const site = kafka.site(options);
        const writer = await Writer.start(site.spec, [pairs]);
        await writer.deliver(
          insert(pairs, { a: 'x|y', b: 'z', c: null }),
          insert(pairs, { a: 'x', b: 'y|z', c: 'é|' }),
        );
        return (await site.records(pairs)).map(({ key }) => key && String(key));
      };
      expect(await keysWith({})).toEqual(['x\\|y|z', 'x|y\\|z']);
      expect(await keysWith({ key: 'table-and-primary-key', keyDelimiter: ';' })).toEqual([
        'public.pairs;x|y;z',
        'public.pairs;x;y|z',
      ]);
      expect(await keysWith({ key: 'table' })).toEqual(['public.pairs', 'public.pairs']);
      expect(await keysWith({ key: 'none' })).toEqual([null, null]);
      expect(await keysWith({ perTable: { 'public.pairs': { key: 'c' } } })).toEqual(['\\N', 'é|']);
    });

    test('a truncate reaches every partition, and a commit message each partition that its UOW touched', async () => {
      const site = kafka.site({ partitions: 3, commitMessages: 'all-tables' });
      const writer = await Writer.start(site.spec, [orders, items]);
      await writer.deliver(order(1), insert(items, { id: 1, name: 'a' }));
      await writer.deliver(truncate(orders));
      const [records, changes] = [await site.records(orders), await site.changes(orders)];
      const histories = range(3).map((at) => changes.filter((_, n) => records[n].partition === at).map(({ op }) => op));
      expect(histories.map(String).sort()).toEqual([
        'insert,COMMIT_EVENT,truncate,COMMIT_EVENT',
        'truncate,COMMIT_EVENT',
        'truncate,COMMIT_EVENT',
      ]);
      expect((await site.changes(items)).map(({ op }) => op)).toEqual(['insert', 'COMMIT_EVENT']);

      const single = kafka.site({ commitMessages: 'last-table' });
      await (await Writer.start(single.spec, [orders, items])).deliver(insert(items, { id: 1, name: 'a' }), order(1));
      expect((await single.records(orders)).map(sequenceOf)[1]).toBe(tokenThrough(checkpointAt(1).position));
      expect(await single.records(items)).toHaveLength(1);
    });

    test('a second load begins with a truncate, and one that was never seen does not', async () => {
      const site = kafka.site();
      await (await Writer.start(site.spec, [orders])).commit();
      await Writer.start(site.spec, [orders], { orders: [{ id: 1, note: 'gone since' }] });
      await Writer.start(site.spec, [orders], { orders: [{ id: 2, note: 'new' }] });
      expect((await site.changes(orders)).map(({ op, after }) => after?.id ?? op)).toEqual(['1', 'truncate', '2']);
    });
  });

  describe('topics', () => {
    test('tables whose topics would collide are refused, unless one is given another', async () => {
      const tables = [shapeOf('a.b', { id: 'integer' }), shapeOf('a b', { id: 'integer' })];
      await expect(faultsOf(kafka.site().spec, tables)).rejects.toThrow(
        /public.a b would be app\d+.a_b, which collides/,
      );
      expect(await faultsOf(kafka.site({ perTable: { 'public.a b': { topic: 'other' } } }).spec, tables)).toEqual([]);
    });

    test('a compacted topic is refused where it would lose rows', async () => {
      await createTopic('compacted', { 'cleanup.policy': 'compact' });
      const faultsWith = async (options: object, tables) =>
        (await faultsOf(kafka.site({ topic: 'compacted', ...options }).spec, tables)).map(
          ({ result, fix }) => `${result}: ${fix}`,
        );
      expect((await faultsWith({}, [orders, items]))[0]).toMatch(/^failed.*table-and-primary-key/);
      expect((await faultsWith({ key: 'table' }, [orders]))[0]).toMatch(/^failed.*primary key/);
      expect(await faultsWith({}, [orders])).toEqual([expect.stringMatching(/^warning.*replicaIdentity/)]);
    });

    test('batches fit a small max.message.bytes, and a message that cannot stops with its table and key', async () => {
      const site = kafka.site();
      await createTopic(site.topic(orders), { 'max.message.bytes': '5000' });
      const writer = await Writer.start(site.spec, [orders]);
      await writer.deliver(range(200).map((id) => order(id)));
      const large = order(777, randomBytes(3000).toString('hex'));
      await expect(writer.deliver(order(776), large, order(778))).rejects.toMatchObject({
        code: 'change-refused',
        message: expect.stringMatching(/public.orders \(id\)=\(777\) takes \d+ bytes, more than the topic .* \(5000\)/),
      });
      await writer.target.close();

      const compressing = { ...site.spec, options: { ...site.spec.options, compression: 'gzip' } };
      await (await Writer.start(compressing, [orders])).deliver(order(776), large, order(778));
      expect((await site.changes(orders)).map(({ after }) => Number(after.id))).toEqual([...range(200), 776, 777, 778]);
    });
  });

  describe('checkpoints', () => {
    test("another publisher's open transaction neither hides the last checkpoint nor delays the start", async () => {
      const [site, other] = [kafka.site(), kafka.site()];
      const writer = await Writer.start(site.spec, [orders]);
      const stalled = await Writer.start(other.spec, [orders]);
      const link = Cluster.prototype.link;
      const stall = vi.spyOn(Cluster.prototype, 'link').mockImplementation(async function (address) {
        const open = await link.call(this, address);
        const call = (name, args) => (name === 'EndTxn' ? Promise.reject(new Error('stalled')) : open.call(name, args));
        return { call, produce: (body) => open.produce(body) };
      });
      await expect(stalled.deliver(order(1))).rejects.toThrow('stalled');
      stall.mockRestore();

      await writer.deliver(order(1));
      expect((await Writer.start(site.spec, [orders])).stored).toEqual(writer.state);
      expect((await Writer.start(other.spec, [orders])).stored).toBeUndefined();
      expect(await other.records(orders)).toEqual([]);
    });

    test('a lost checkpoint stops publishing', async () => {
      const site = kafka.site({ checkpointTopic: 'doomed' });
      await (await Writer.start(site.spec, [orders])).deliver(order(1));
      await (await kafka.admin()).deleteTopics({ topics: ['doomed'] });
      const again = { ...site.spec, delivered: true };
      const outcome = async () => (await connectTarget(again)).open().catch(({ code }) => code);
      await expect.poll(outcome, { timeout: 10_000 }).toBe('gap');
      expect((await Writer.start({ ...again, overwrite: true }, [orders])).stored).toBeUndefined();
    });

    test('a checkpoint topic that expires its messages is refused', async () => {
      await createTopic('expiring', { 'cleanup.policy': 'compact,delete' });
      const { spec } = kafka.site({ checkpointTopic: 'expiring' });
      expect(await faultsOf(spec, [orders])).toMatchObject([{ name: 'checkpoint-topic', result: 'failed' }]);
      await expect(Writer.start(spec, [orders])).rejects.toThrow('would expire');
    });

    test('a namesake is refused without fencing the publisher that runs', async () => {
      const site = kafka.site();
      const writer = await Writer.start(site.spec, [orders]);
      await writer.deliver(order(1));
      await expect(Writer.start({ ...site.spec, applicationId: 'other' }, [orders])).rejects.toThrow(
        'Another publisher',
      );
      await writer.deliver(order(2));
      expect(await site.records(orders)).toHaveLength(2);
    });

    test('the state of thousands of tables is stored, though it is larger than a message may be', async () => {
      const site = kafka.site({ topic: 'many' });
      const columns = Object.fromEntries(range(30).map((at) => [`column_number_${at}`, 'text' as const]));
      const shapes = range(2000).map((at) => shapeOf(`table${at}`, columns));
      const writer = await Writer.start(site.spec, shapes);
      await writer.commit();
      expect((await Writer.start(site.spec, shapes)).stored).toEqual(writer.state);
    });

    test('at least once, messages go out before their checkpoint, and an older writer is still fenced', async () => {
      const site = kafka.site({ delivery: 'at-least-once' });
      const first = await Writer.start(site.spec, [orders]);
      await first.deliver(order(1));
      await first.write(order(2));
      await expect.poll(async () => (await site.records(orders)).length, { timeout: 10_000 }).toBe(2);
      const second = await Writer.start(site.spec, [orders]);
      await expect(first.commit()).rejects.toMatchObject({ code: 'fenced' });
      await second.deliver(order(2));
      const [, once, twice] = (await site.records(orders)).map(sequenceOf);
      expect(twice).toBe(once);
    });

    test('an idle publisher arms no timers', async () => {
      const writer = await Writer.start(kafka.site().spec, [orders]);
      await writer.deliver(order(1));
      const { setTimeout: sleep } = await import('node:timers/promises');
      const armed = vi.spyOn(globalThis, 'setTimeout');
      onTestFinished(() => armed.mockRestore());
      await sleep(50);
      expect(armed).not.toHaveBeenCalled();
    });
  });

  describe('when a shape changes', () => {
    const before = shapeOf('parts', { id: 'integer', size: 'integer', old: 'text' });
    const after = shapeOf('parts', { id: 'integer', size: 'text', renamed: 'text', added: 'boolean' });
    const first = insert(before, { id: 1, size: 5, old: 'a' });
    const second = insert(after, { id: 2, size: 'large', renamed: 'b', added: 't' });

    test('bare Avro keeps its structure, across restarts too, until it is refreshed', async () => {
      const site = kafka.site();
      await (await Writer.start(site.spec, [before])).deliver(first);
      const { schema } = await site.schema(before);
      await (await Writer.start(site.spec, [after])).deliver(second);
      expect(await site.schema(after)).toMatchObject({ schema, leftOut: ['added'] });
      expect(await faultsOf(site.spec, [after])).toMatchObject([{ name: 'schemas', result: 'warning' }]);
      expect((await site.changes(after))[1].after).toEqual({ id: '2', size: 'large', old: 'b' });

      const refreshed = await site.schema(after, true);
      await (await Writer.start(site.spec, [after])).deliver(second);
      const message = decoderOf(refreshed.schema)((await site.records(after))[2].value);
      expect(changeOf(message).after).toEqual({ id: '2', size: 'large', renamed: 'b', added: 't' });
    });

    test('a value that no longer fits its kept native type stops, and arrives after a refresh', async () => {
      const site = kafka.site({ types: 'native' });
      const writer = await Writer.start(site.spec, [before]);
      await expect(writer.deliver(second)).rejects.toMatchObject({
        message: expect.stringContaining('size of public.parts (id)=(2) is now text'),
        fix: expect.stringContaining('--refresh'),
      });
      await site.schema(after, true);
      await (await Writer.start(site.spec, [after])).deliver(second);
      expect((await site.changes(after))[0].after).toEqual({ id: 2, size: 'large', renamed: 'b', added: true });
    });

    test("with a registry the schema evolves compatibly, and Confluent's framing is read by another client", async () => {
      const registry = await startRegistry({ login: 'kim:s/cret' });
      const site = kafka.site({ types: 'native', schemaRegistry: registry.url.replace('//', '//kim:s%2Fcret@') });
      expect(await faultsOf(site.spec, [before])).toEqual([]);
      await (await Writer.start(site.spec, [after])).deliver(first, second);
      const client = new SchemaRegistry({ host: registry.url, auth: { username: 'kim', password: 's/cret' } });
      const records = await site.records(after);
      expect(await Promise.all(records.map(({ key }) => client.decode(key)))).toEqual(['1', '2']);
      const [older, newer] = await Promise.all(records.map(({ value }) => client.decode(value)));
      expect(changeOf({ ...older }).after).toEqual({ id: 1, size: 5, old: 'a' });
      expect(changeOf({ ...newer }).after).toEqual({ id: 2, size: 'large', old: 'b', renamed: 'b', added: true });
      expect(registry.subjects.get(`${site.topic(after)}-value`)).toHaveLength(2);

      registry.state.readOnly = true;
      await (await Writer.start(site.spec, [after])).deliver(second);
      const wrong = { ...site.spec, options: { ...site.spec.options, schemaRegistry: registry.url } };
      await expect(faultsOf(wrong, [before])).rejects.toMatchObject({ code: 'login-refused' });
    });

    test('tables that share a topic have a subject each', async () => {
      const registry = await startRegistry();
      const site = kafka.site({ topic: 'shared', schemaRegistry: registry.url });
      await (await Writer.start(site.spec, [orders, items])).deliver(order(1), insert(items, { id: 1, name: 'a' }));
      expect([...registry.subjects.keys()].sort()).toEqual([
        'shared-key',
        'shared-tailrace.shop.public.items',
        'shared-tailrace.shop.public.orders',
      ]);
    });

    test('a refused schema stops with the table, the key and the cause', async () => {
      const registry = await startRegistry();
      const site = kafka.site({ schemaRegistry: registry.url });
      registry.subjects.set(`${site.topic(orders)}-value`, ['"long"']);
      await expect((await Writer.start(site.spec, [orders])).deliver(order(7))).rejects.toMatchObject({
        code: 'change-refused',
        message: expect.stringMatching(/public.orders \(id\)=\(7\).*HTTP 409.*incompatible/),
      });
    });
  });
});
