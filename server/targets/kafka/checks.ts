import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Check, check, summarize } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import { leftOut } from '@/server/targets/formats/structure';
import { type CheckpointTopic, checkpointTopicOf } from './checkpoint-topic';
import type { Cluster } from './cluster';
import { topicsOf } from './routes';
import { SchemaRegistry } from './schema-registry';
import { keyColumnsOf, type PublisherSpec, topicOf } from './settings';
import { formatOf, requireValidSchema, structureFor } from './table-format';
import { createTopics, describeTopics, type TopicSettings } from './topics';

type Fault = { message: string; fix: string; warning?: boolean };

const PASSED = {
  topics: 'The topics exist or can be created.',
  'checkpoint-topic': 'The checkpoint topic is compacted, or can be created.',
  'target-tokens': 'No other publisher has its checkpoint under this name.',
  'message-keys': 'Every change carries its message key.',
  compaction: 'No topic is compacted in a way that loses rows.',
  schemas: 'Every table has a valid schema that carries all its columns.',
};

export function foreignCheckpoint({ application, checkpointTopic }: PublisherSpec): Fault {
  return {
    message: `Another publisher named ${application} has its checkpoint in the topic ${checkpointTopic}.`,
    fix: 'Give this one another name, or set `overwrite: true` to take the name over and publish from the start.',
  };
}

export function expiringCheckpoints(topic: string, { cleanupPolicy = 'compact' }: TopicSettings = {}): Fault | false {
  return (
    cleanupPolicy !== 'compact' && {
      message: `The checkpoint topic ${topic} has cleanup.policy=${cleanupPolicy}, so its checkpoints would expire.`,
      fix: `kafka-configs.sh --alter --topic ${topic} --add-config cleanup.policy=compact`,
    }
  );
}

/** What compaction, which keeps only each key's last message, would lose of this table. */
function compactionFault(spec: PublisherSpec, shape: TableShape, shared: boolean): Fault | false {
  const start = `The topic ${topicOf(spec, shape)} is compacted, and ${qualifiedName(shape)}`;
  if (!spec.key.endsWith('primary-key') || keyColumnsOf(spec, shape).length === 0) {
    return {
      message: `${start} has no key for each row.`,
      fix: 'Key it by its primary key, or stop compacting the topic.',
    };
  }
  if (shared && spec.key !== 'table-and-primary-key') {
    return {
      message: `${start} shares it with a table whose rows may have the same keys.`,
      fix: 'Set `key: table-and-primary-key`, or give each table its own topic.',
    };
  }
  return (
    !shape.fullImages && {
      message: `${start} lacks full row images, so a row's last message may lack its large values.`,
      fix: 'Set `replicaIdentity: full` for the table.',
      warning: true,
    }
  );
}

export async function checkPublisher(
  spec: PublisherSpec,
  cluster: Cluster,
  checkpoints: CheckpointTopic,
  shapes: TableShape[],
): Promise<Check[]> {
  const faults: Check[] = [];
  const note = (name: keyof typeof PASSED, fault: Fault | false) => void (fault && faults.push(check(name, '', fault)));
  const attempt = async (name: keyof typeof PASSED, work: () => unknown) => {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof TailraceError) || ['connection-failed', 'login-refused', 'busy'].includes(error.code))
        throw error;
      faults.push({ name, result: 'failed', message: error.message, fix: error.fix });
    }
  };

  const topics = topicsOf(spec, shapes);
  await attempt('topics', () => createTopics(cluster, topics, true));
  await attempt('checkpoint-topic', async () => {
    await createTopics(cluster, [checkpointTopicOf(spec.checkpointTopic, 1)], true);
    if (cluster.partitionCount(spec.checkpointTopic) > 0) await checkpoints.catchUp();
  });
  const settings = await describeTopics(cluster, [spec.checkpointTopic, ...topics.map(({ name }) => name)]);
  note('checkpoint-topic', expiringCheckpoints(spec.checkpointTopic, settings.get(spec.checkpointTopic)));
  note('target-tokens', checkpoints.foreign && !spec.overwrite && foreignCheckpoint(spec));

  const tableCounts = new Map<string, number>();
  for (const topic of shapes.map((shape) => topicOf(spec, shape)))
    tableCounts.set(topic, (tableCounts.get(topic) ?? 0) + 1);
  for (const shape of shapes) {
    const [name, topic] = [qualifiedName(shape), topicOf(spec, shape)];
    await attempt('message-keys', () => {
      keyColumnsOf(spec, shape);
      const compacted = settings.get(topic)?.cleanupPolicy?.includes('compact');
      if (compacted) note('compaction', compactionFault(spec, shape, tableCounts.get(topic)! > 1));
    });
    const structure = structureFor(spec, shape, checkpoints.get('structure', name));
    await attempt('schemas', () => requireValidSchema(spec, shape, formatOf(spec, shape, structure)));
    const lacking = leftOut(structure, shape);
    note(
      'schemas',
      lacking.length > 0 && {
        message: `The messages of ${name} keep a structure without ${lacking.join(', ')}.`,
        fix: `When the consumers are ready, run \`tailrace schema ${spec.application} ${name} --refresh\`.`,
        warning: true,
      },
    );
  }
  const published = new Set(shapes.map(qualifiedName));
  for (const name of Object.keys(spec.perTable ?? {}).filter((known) => !published.has(known))) {
    const message = `\`perTable\` names ${name}, which ${spec.application} does not publish.`;
    note('topics', { message, fix: 'Spell it as schema.table in the case that the source has, or remove it.' });
  }
  if (spec.schemaRegistry) await new SchemaRegistry(spec.schemaRegistry, cluster.signal).probe();
  return summarize(PASSED, faults);
}
