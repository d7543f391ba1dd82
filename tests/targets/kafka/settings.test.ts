import fc from 'fast-check';
import kafkajs from 'kafkajs';
import { expect, test } from 'vitest';
import { kafkaOptions } from '@/server/schemas/kafka-options';
import { parseKafkaUrl } from '@/server/targets/kafka/connection-url';
import { partitionOf } from '@/server/targets/kafka/partitioner';
import { keyColumnsOf, publisherSpecOf, requireDistinctTopics, topicOf } from '@/server/targets/kafka/settings';
import { shapeOf } from '@/tests/support/blocks';

const specOf = (options: object) => publisherSpecOf({ application: 'out', group: 'shop' }, kafkaOptions.parse(options));
const orders = shapeOf('orders', { id: 'integer', note: 'text' });

test('the defaults depend on whether consumers can follow a new schema', () => {
  const policies = [{}, { schemaRegistry: 'http://127.0.0.1' }, { format: 'Generic' }, { format: 'debezium' }];
  expect(policies.map((options) => specOf(options).onShapeChange)).toEqual(['keep', 'evolve', 'evolve', 'evolve']);
  expect(specOf({})).toMatchObject({ format: 'flat', encoding: 'binary', delivery: 'exactly-once', tombstones: false });
  expect(topicOf(specOf({}), orders)).toBe('shop.public.orders');
});

test.each([
  [{ format: 'debezium', schemaRegistry: 'http://127.0.0.1' }, 'does not go with'],
  [{ encoding: 'json', schemaRegistry: 'http://127.0.0.1' }, 'does not go with'],
  [{ tombstones: true, key: 'table' }, 'does not go with'],
  [{ topic: 'shop.{tabel}' }, 'placeholders'],
  [{ topic: 'my topic' }, 'ASCII letters'],
])('%j is refused', (options, reason) => {
  expect(() => specOf(options)).toThrow(reason);
});

test('tables share a topic only when it is not named after them', () => {
  const twins = [orders, { ...orders, schema: 'archive' }];
  expect(() => requireDistinctTopics(specOf({ topic: 'all' }), twins)).not.toThrow();
  expect(() => requireDistinctTopics(specOf({ topic: 'shop.{table}' }), twins)).toThrow('collides');
  expect(() => requireDistinctTopics(specOf({}), [{ ...orders, name: 'x'.repeat(249) }])).toThrow('does not take');
});

test('a key is made only of columns that a delete carries', () => {
  expect(keyColumnsOf(specOf({}), { ...orders, key: [1] })).toEqual([1]);
  expect(() => keyColumnsOf(specOf({ perTable: { 'public.orders': { key: 'note' } } }), orders)).toThrow(
    'does not log',
  );
});

test('a URL gives its brokers, and TLS unless all are on this machine', () => {
  expect(parseKafkaUrl('kafka://127.0.0.1')).toEqual({ seeds: [{ host: '127.0.0.1', port: 9092 }] });
  expect(parseKafkaUrl('kafka://kim:a%2Fb@[::1]:1?brokers=b.invalid:2')).toMatchObject({
    seeds: [
      { host: '::1', port: 1 },
      { host: 'b.invalid', port: 2 },
    ],
    ssl: { rejectUnauthorized: true },
    sasl: { mechanism: 'scram-sha-512', username: 'kim', password: 'a/b' },
  });
});

test.each([
  ['kafka://a:1,b:2', 'several brokers'],
  ['kafka://a:1/topic', 'has a path'],
  ['kafka://a:1?sasl=plain', 'lacks the user'],
  ['kafka://kim:secret@a:1?sasl=gssapi', 'not supported'],
])('%s is refused', (url, reason) => {
  expect(() => parseKafkaUrl(url)).toThrow(reason);
});

test("partitions agree with kafkajs's Java-compatible partitioner for any key", () => {
  const peer = kafkajs.Partitioners.DefaultPartitioner();
  const property = fc.property(
    fc.string({ unit: 'binary', minLength: 1 }),
    fc.integer({ min: 1, max: 50 }),
    (text, length) => {
      const key = Buffer.from(text);
      const partitionMetadata = Array.from({ length }, (_, partitionId) => ({ partitionId, leader: 1 }));
      return partitionOf(key, key.length, length) === peer({ topic: 't', partitionMetadata, message: { key } });
    },
  );
  fc.assert(property, { seed: 4, numRuns: 1000 });
});
