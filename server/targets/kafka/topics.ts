import { type Cluster, Refusal } from './cluster';
import { Code } from './protocol';

export interface NewTopic {
  name: string;
  /** These two are the broker's defaults if left out. */
  partitions?: number;
  replicationFactor?: number;
  config?: Record<string, string>;
}

export interface TopicSettings {
  /** Both are undefined if we may not read the topic's configuration. */
  maxBatchBytes?: number;
  cleanupPolicy?: string;
}

const Resource = { Topic: 2, Broker: 4 };
const CREATE_TIMEOUT_MS = 30_000;
/** The controller refuses a request that makes too many partitions at once. */
const TOPICS_PER_REQUEST = 100;

/** Creates those that do not exist, and waits until each has its partitions. With `dryRun`, only asks whether it may. */
export async function createTopics(cluster: Cluster, topics: NewTopic[], dryRun = false): Promise<void> {
  const names = topics.map(({ name }) => name);
  const missing = new Set(await cluster.patiently([], () => cluster.refresh(names)));
  const wanted = topics.filter(({ name }) => missing.has(name));
  if (wanted.length === 0) return;
  for (let at = 0; at < wanted.length; at += TOPICS_PER_REQUEST) {
    await cluster.patiently(names, () => requestCreation(cluster, wanted.slice(at, at + TOPICS_PER_REQUEST), dryRun));
  }
  if (dryRun) return;
  await cluster.patiently([], async () => {
    const [late] = await cluster.refresh(names);
    if (late) throw new Refusal(Code.UnknownTopic, `describe the new topic ${late}`);
  });
}

async function requestCreation(cluster: Cluster, topics: NewTopic[], validateOnly: boolean): Promise<void> {
  const { topicErrors } = await cluster.call(cluster.controller, 'CreateTopics', {
    topics: topics.map(({ name, partitions = -1, replicationFactor = -1, config = {} }) => ({
      topic: name,
      numPartitions: partitions,
      replicationFactor,
      configEntries: Object.entries(config).map(([name, value]) => ({ name, value })),
    })),
    validateOnly,
    timeout: CREATE_TIMEOUT_MS,
  });
  for (const { topic, errorCode, errorMessage } of topicErrors) {
    if (errorCode === Code.None || errorCode === Code.TopicAlreadyExists) continue;
    throw new Refusal(errorCode, `create the topic ${topic}`, errorMessage);
  }
}

/** Leaves out what we may not read. */
async function readConfigs(cluster: Cluster, type: number, names: string[], configNames: string[]) {
  const resources = names.map((name) => ({ type, name, configNames }));
  const answer = await cluster.patiently([], async () => {
    const found = await (type === Resource.Broker
      ? cluster.call(cluster.controller, 'DescribeConfigs', { resources })
      : cluster.callAny('DescribeConfigs', { resources }));
    return found.resources;
  });
  return new Map(
    answer.map(({ resourceName, configEntries }) => [
      resourceName,
      Object.fromEntries(configEntries.map(({ configName, configValue }) => [configName, configValue])),
    ]),
  );
}

export async function describeTopics(cluster: Cluster, names: string[]): Promise<Map<string, TopicSettings>> {
  const configs = await readConfigs(cluster, Resource.Topic, names, ['max.message.bytes', 'cleanup.policy']);
  return new Map(
    [...configs].map(([name, config]) => [
      name,
      { maxBatchBytes: Number(config['max.message.bytes']) || undefined, cleanupPolicy: config['cleanup.policy'] },
    ]),
  );
}

/** The broker's `transaction.max.timeout.ms`, if we may read it. */
export async function longestTransactionMs(cluster: Cluster): Promise<number | undefined> {
  const [id, setting] = [String(cluster.controller.nodeId), 'transaction.max.timeout.ms'];
  return Number((await readConfigs(cluster, Resource.Broker, [id], [setting])).get(id)?.[setting]) || undefined;
}
