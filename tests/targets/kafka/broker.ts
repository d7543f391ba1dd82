import kafkajs from 'kafkajs';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { type KafkaOptions, type KafkaServer, startKafka } from '@/demo/servers/kafka';
import { type ReadRecord, TopicReader } from '@/demo/servers/kafka-reader';
import type { TableShape } from '@/server/changes/table';
import { kafkaOptions } from '@/server/schemas/kafka-options';
import { messageSchemas } from '@/server/targets/kafka/message-schemas';
import { publisherSpecOf, topicOf } from '@/server/targets/kafka/settings';
import { changeOf, decoderOf } from '@/tests/targets/formats/decode';

let sites = 0;

/** One broker for the enclosing `describe`. */
export function useKafka(options?: KafkaOptions) {
  const kafka = {
    server: undefined as unknown as KafkaServer,

    /** Every committed record. With `settled`, first waits until no transaction is open on the topic. */
    async read(topic: string, settled = true): Promise<ReadRecord[]> {
      const reader = new TopicReader(kafka.server.url);
      try {
        const isSettled = async () => String(await reader.ends(topic)) === String(await reader.ends(topic, true));
        if (settled) await expect.poll(isSettled, { timeout: 30_000, interval: 10 }).toBe(true);
        const records: ReadRecord[] = [];
        for await (const batch of reader.read(topic)) for (const record of batch) records.push(record);
        return records;
      } finally {
        reader.close();
      }
    },

    /** Closed when the test ends. */
    async admin() {
      const admin = new kafkajs.Kafka({ brokers: [kafka.server.address], logLevel: kafkajs.logLevel.NOTHING }).admin();
      await admin.connect();
      onTestFinished(() => admin.disconnect());
      return admin;
    },

    /** A publisher with a name and topics of its own. */
    site(options: object = {}, overrides: object = {}) {
      const application = `app${++sites}`;
      const spec = {
        url: kafka.server.url,
        application,
        applicationId: 'app-1',
        group: 'shop',
        mode: 'continuous' as const,
        overwrite: false,
        options: kafkaOptions.parse({ topic: `${application}.{table}`, ...options }),
        ...overrides,
      };
      const resolved = publisherSpecOf(spec, spec.options);
      const site = {
        spec,
        topic: (shape: TableShape) => topicOf(resolved, shape),
        records: (shape: TableShape) => kafka.read(site.topic(shape)),
        schema: async (shape: TableShape, refresh = false) => (await messageSchemas(resolved, [shape], refresh))[0],
        async messages(shape: TableShape) {
          const records = await site.records(shape);
          const decode = decoderOf((await site.schema(shape)).schema, spec.options.encoding);
          return records.map(({ value }) => value && decode(value));
        },
        changes: async (shape: TableShape) => (await site.messages(shape)).map(changeOf),
      };
      return site;
    },
  };
  beforeAll(async () => void (kafka.server = await startKafka(options)));
  afterAll(() => kafka.server?.stop());
  return kafka;
}

export const sequenceOf = (record: ReadRecord) => String(record.headers['tailrace.sequence']);
export const range = (count: number) => [...Array(count).keys()];
