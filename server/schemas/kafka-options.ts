import * as z from 'zod';
import { choice, flag, list, positive } from './common';

const PLACEHOLDERS = /\{(group|schema|table)\}/g;
export const MAX_TOPIC_LENGTH = 249;

/** Puts each placeholder's value in its place. */
export function fillPlaceholders(pattern: string, values: Record<'group' | 'schema' | 'table', string>): string {
  return pattern.replace(PLACEHOLDERS, (_, name: keyof typeof values) => values[name]);
}

const topicName = z
  .string()
  .max(MAX_TOPIC_LENGTH)
  .regex(/^(?!\.\.?$)[\w.-]+$/, 'A topic name has only ASCII letters, digits, ".", "_" and "-"');

const topicPattern = z
  .string()
  .refine(
    (pattern) => topicName.safeParse(pattern.replace(PLACEHOLDERS, 'x')).success,
    'A topic has only ASCII letters, digits, ".", "_" and "-", and the placeholders {group}, {schema} and {table}',
  );

const messageName = z
  .string()
  .min(1)
  .refine(
    (pattern) => !/[{}]/.test(pattern.replace(PLACEHOLDERS, '')),
    'The placeholders are {group}, {schema} and {table}',
  );

const count = (most: number) => positive.pipe(z.int().max(most));

/** The keys of a publisher, beside those that every application has. */
export const kafkaOptions = z.strictObject({
  topic: topicPattern
    .default('{group}.{schema}.{table}')
    .describe('One name, or a pattern with {group}, {schema} and {table}.'),
  partitions: count(10_000).optional().describe("For topics that the publisher creates. Else the broker's default."),
  replicationFactor: count(100)
    .optional()
    .describe("For topics that the publisher creates. Else the broker's default."),

  format: choice('flat', 'nested', 'generic', 'debezium')
    .default('flat')
    .describe("PowerExchange's three Avro layouts, or Debezium's JSON envelope."),
  encoding: choice('binary', 'json').default('binary').describe("Avro's binary or JSON encoding."),
  wrapper: flag.default(false).describe("Puts each message inside PowerExchange's wrapper schema."),
  types: choice('text', 'iso-text', 'native')
    .default('text')
    .describe('Values as PowerExchange sends them, the same with ISO dates, or native Avro types.'),
  binary: choice('bytes', 'base64', 'hex').default('bytes').describe('How binary values are sent.'),
  beforeImages: flag.default(true).describe("Sends an update's old values, where they were logged."),
  tableName: messageName.default('d8{group}.{schema}_{table}').describe('What INFA_TABLE_NAME holds.'),
  schemaRegistry: z.string().min(1).optional().describe('Its URL. Without one, messages are bare Avro.'),
  onShapeChange: choice('evolve', 'keep')
    .optional()
    .describe('By default, evolve where consumers can follow a new schema, and otherwise keep the structure.'),
  debezium: z
    .strictObject({
      name: z.string().min(1).optional().describe("Debezium's topic.prefix. By default the group's name."),
      schemas: flag.default(false).describe("The JSON converter's schemas.enable."),
      decimals: choice('precise', 'string', 'double').default('precise').describe("Debezium's decimal.handling.mode."),
    })
    .optional(),

  key: choice('primary-key', 'table-and-primary-key', 'table', 'none')
    .default('primary-key')
    .describe("What a message's key holds, and so which messages stay in order."),
  keyDelimiter: z
    .string()
    .regex(/^[ -[\]-~]$/, 'The delimiter is one printable ASCII character other than a backslash')
    .default('|')
    .describe('Stands between the parts of a key.'),
  perTable: z
    .record(
      z.string(),
      z.strictObject({
        topic: topicPattern.optional(),
        tableName: messageName.optional(),
        key: list(z.string().min(1)).optional(),
      }),
    )
    .optional()
    .describe('By schema.table: its own topic, tableName or key columns.'),
  tombstones: flag.optional().describe('Follows each delete with a null value. On by default in the debezium format.'),
  partialInserts: flag
    .optional()
    .describe("Lets a key change's insert lack values that were not logged. On by default in the debezium format."),
  truncates: flag.default(true).describe('Tells consumers when a table is emptied or loaded again.'),
  commitMessages: choice('none', 'last-table', 'all-tables')
    .default('none')
    .describe('Marks the end of each source transaction.'),

  delivery: choice('exactly-once', 'at-least-once')
    .default('exactly-once')
    .describe('At least once has lower latency, and may repeat messages after a crash.'),
  midUowCheckpoints: flag.default(false).describe('Commits a very large source transaction in parts.'),
  checkpointTopic: topicName.default('_tailrace_checkpoints').describe('Compacted. Publishers may share it.'),
  compression: choice('none', 'gzip', 'lz4').default('none').describe('Of each batch of messages.'),
});
export type KafkaOptions = z.output<typeof kafkaOptions>;
