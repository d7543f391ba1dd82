import { qualifiedName, type TableShape } from '@/server/changes/table';
import { leftOut, structureOf } from '@/server/targets/formats/structure';
import { CheckpointTopic } from './checkpoint-topic';
import { Cluster } from './cluster';
import { Outbox } from './outbox';
import { Producer } from './producer';
import { type PublisherSpec, topicOf } from './settings';
import { formatOf, storesStructure, structureFor } from './table-format';

export interface MessageSchema {
  table: string;
  topic: string;
  /** Avro, or a Kafka Connect schema in the debezium format. With a wrapper, that of its ChildSchema field. */
  schema: unknown;
  wrapper?: unknown;
  /** Where the Schema Registry keeps it, if there is one. */
  subject?: string;
  /** The table's columns that a kept structure does not carry. */
  leftOut: string[];
}

/**
 * The schemas of the messages that a publisher sends for these shapes. `refresh` first replaces their stored
 * structures, which the publisher takes up at its next start. Neither fences a publisher that is running.
 */
export async function messageSchemas(
  spec: PublisherSpec,
  shapes: TableShape[],
  refresh = false,
): Promise<MessageSchema[]> {
  const cluster = new Cluster(spec.url);
  const checkpoints = new CheckpointTopic(cluster, spec.checkpointTopic, spec.application, spec.applicationId);
  try {
    if (storesStructure(spec) && (await checkpoints.exists())) await checkpoints.catchUp();
    const stale = refresh ? shapes.filter((shape) => checkpoints.get('structure', qualifiedName(shape))) : [];
    for (const shape of stale) checkpoints.set('structure', qualifiedName(shape), structureOf(shape));
    if (stale.length > 0) await store(cluster, checkpoints);
  } finally {
    cluster.close();
  }
  return shapes.map((shape) => {
    const table = qualifiedName(shape);
    const structure = structureFor(spec, shape, checkpoints.get('structure', table));
    const { schema, childSchema, subject } = formatOf(spec, shape, structure);
    return {
      table,
      topic: topicOf(spec, shape),
      ...(childSchema ? { schema: childSchema, wrapper: schema } : { schema }),
      ...(spec.schemaRegistry && { subject }),
      leftOut: leftOut(structure, shape),
    };
  });
}

async function store(cluster: Cluster, checkpoints: CheckpointTopic): Promise<void> {
  const producer = new Producer(cluster, null);
  await producer.start();
  const outbox = new Outbox((round) => producer.prepare(round, () => 'none'));
  for (const record of checkpoints.takeChanges()) outbox.add(checkpoints.partition, record);
  await outbox.afterSending(async () => undefined);
}
