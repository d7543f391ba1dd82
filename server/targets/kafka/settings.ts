import { deliveredName, qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { fillPlaceholders, type KafkaOptions, MAX_TOPIC_LENGTH } from '@/server/schemas/kafka-options';
import type { TargetSpec } from '@/server/targets/target';

export type PublisherSpec = TargetSpec & Omit<KafkaOptions, Defaulted> & Required<Pick<KafkaOptions, Defaulted>>;
type Defaulted = 'onShapeChange' | 'tombstones' | 'partialInserts';

/** Fills in the defaults that depend on other keys, and refuses keys that do not go together. */
export function publisherSpecOf(spec: TargetSpec, options: KafkaOptions): PublisherSpec {
  const { format, schemaRegistry, commitMessages } = options;
  const debezium = format === 'debezium';
  const conflicts: [boolean, string, string][] = [
    [debezium && schemaRegistry !== undefined, 'schemaRegistry', 'format: debezium'],
    [debezium && options.wrapper, 'wrapper', 'format: debezium'],
    [debezium && options.types !== 'text', 'types', 'format: debezium'],
    [debezium && options.binary !== 'bytes', 'binary', 'format: debezium'],
    [debezium && commitMessages !== 'none', 'commitMessages', 'format: debezium'],
    [debezium && options.onShapeChange === 'keep', 'onShapeChange: keep', 'format: debezium'],
    [debezium && options.key.startsWith('table'), `key: ${options.key}`, 'format: debezium'],
    [!debezium && options.debezium !== undefined, 'debezium', `format: ${format}`],
    [format === 'generic' && options.types === 'native', 'types: native', 'format: generic'],
    [options.encoding === 'json' && schemaRegistry !== undefined, 'encoding: json', 'schemaRegistry'],
    [options.midUowCheckpoints && commitMessages !== 'none', 'commitMessages', 'midUowCheckpoints'],
    [options.tombstones === true && !options.key.endsWith('primary-key'), 'tombstones', `key: ${options.key}`],
  ];
  for (const [conflict, first, second] of conflicts) {
    if (!conflict) continue;
    const message = `The publisher ${spec.application} has \`${first}\`, which does not go with \`${second}\`.`;
    throw new TailraceError('bad-config', message, 'Remove one of them.');
  }
  // A wrapper's child has no schema id, so its consumers cannot follow a change.
  const selfDescribing = debezium || format === 'generic' || (schemaRegistry !== undefined && !options.wrapper);
  return {
    ...options,
    ...spec,
    onShapeChange: options.onShapeChange ?? (selfDescribing ? 'evolve' : 'keep'),
    tombstones: options.tombstones ?? debezium,
    partialInserts: options.partialInserts ?? debezium,
  };
}

function ownSettings({ perTable = {} }: PublisherSpec, shape: TableShape) {
  return perTable[qualifiedName(shape)] ?? {};
}

export function messageNameOf(spec: PublisherSpec, shape: TableShape): string {
  const pattern = ownSettings(spec, shape).tableName ?? spec.tableName;
  return fillPlaceholders(pattern, placeholdersOf(spec, shape));
}

function placeholdersOf({ group }: PublisherSpec, shape: TableShape) {
  const { schema, name } = deliveredName(shape);
  return { group, schema, table: name };
}

const topicPatternOf = (spec: PublisherSpec, shape: TableShape) => ownSettings(spec, shape).topic ?? spec.topic;

/** Whether the topic is named after the table. Any other may hold many tables. */
export function hasOwnTopic(spec: PublisherSpec, shape: TableShape): boolean {
  return topicPatternOf(spec, shape).includes('{table}');
}

export function topicOf(spec: PublisherSpec, shape: TableShape): string {
  return fillPlaceholders(topicPatternOf(spec, shape), placeholdersOf(spec, shape)).replace(/[^\w.-]/g, '_');
}

/** Refuses topic names that Kafka would refuse, and tables that would share a topic by accident. */
export function requireDistinctTopics(spec: PublisherSpec, shapes: TableShape[]): void {
  const seen = new Map<string, TableShape>();
  for (const shape of shapes) {
    const [name, topic] = [qualifiedName(shape), topicOf(spec, shape)];
    const refuse = (fault: string) =>
      new TailraceError(
        'bad-config',
        `The topic of ${name} would be ${topic}, ${fault}.`,
        `Use {schema} and {table} in \`topic\`, or name another: \`perTable: { ${JSON.stringify(name)}: { topic: NAME } }\`.`,
      );
    if (topic.length > MAX_TOPIC_LENGTH || /^\.\.?$/.test(topic)) throw refuse('which Kafka does not take as a name');
    if (topic === spec.checkpointTopic) throw refuse('which holds the checkpoints');
    // Kafka does not tell `.` from `_`.
    const folded = topic.replaceAll('.', '_');
    const other = seen.get(folded);
    seen.set(folded, shape);
    if (other && (hasOwnTopic(spec, shape) || hasOwnTopic(spec, other) || topicOf(spec, other) !== topic)) {
      throw refuse(`which collides with that of ${qualifiedName(other)}`);
    }
  }
}

/** The columns that make a message's key. Every change must carry them, a delete too. */
export function keyColumnsOf(spec: PublisherSpec, shape: TableShape): number[] {
  const logged = (columns: number[]) => shape.fullImages || columns.every((column) => shape.key.includes(column));
  const chosen = ownSettings(spec, shape).key;
  if (!chosen?.length) return shape.primaryKey.length > 0 && logged(shape.primaryKey) ? shape.primaryKey : shape.key;
  return chosen.map((name) => {
    const column = shape.columns.findIndex((known) => known.name === name);
    if (column >= 0 && logged([column])) return column;
    const start = `The message key of ${qualifiedName(shape)} names the column ${name}`;
    throw column < 0
      ? new TailraceError('shape-mismatch', `${start}, which it does not have.`, 'Correct its `key` in `perTable`.')
      : new TailraceError(
          'prerequisite',
          `${start}, whose old value the source does not log.`,
          'Capture full row images: `replicaIdentity: full` for the table, and both images for the group.',
        );
  });
}
