import { type BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { describeKey } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { Structure } from '@/server/targets/formats/structure';
import type { CheckpointTopic } from './checkpoint-topic';
import type { Cluster } from './cluster';
import type { Partition } from './producer';
import { SchemaRegistry } from './schema-registry';
import { type PublisherSpec, requireDistinctTopics, topicOf } from './settings';
import { formatOf, requireValidSchema, storesStructure, structureFor } from './table-format';
import type { TableRoute } from './table-publisher';
import { createTopics, describeTopics, type NewTopic } from './topics';

export function topicsOf(spec: PublisherSpec, shapes: TableShape[]): NewTopic[] {
  requireDistinctTopics(spec, shapes);
  const { partitions, replicationFactor } = spec;
  return [...new Set(shapes.map((shape) => topicOf(spec, shape)))].map((name) => ({
    name,
    partitions,
    replicationFactor,
  }));
}

/** Finds each table shape its topic, its message structure and its registered schemas. */
export class Routes {
  readonly #spec: PublisherSpec;
  readonly #cluster: Cluster;
  readonly #checkpoints: CheckpointTopic;
  readonly #registry?: SchemaRegistry;
  /** As at the start: partitions that are added later would move keys while their messages are under way. */
  readonly #partitions = new Map<string, Partition[]>();

  constructor(spec: PublisherSpec, cluster: Cluster, checkpoints: CheckpointTopic) {
    this.#spec = spec;
    this.#cluster = cluster;
    this.#checkpoints = checkpoints;
    if (spec.schemaRegistry) this.#registry = new SchemaRegistry(spec.schemaRegistry, cluster.signal);
  }

  /** Creates missing topics. A structure that is to be kept is fixed here, from today's shape. */
  async prepare(shapes: TableShape[]): Promise<void> {
    if (this.#spec.onShapeChange === 'keep') for (const shape of shapes) this.#structureOf(shape);
    const topics = topicsOf(this.#spec, shapes).filter(({ name }) => !this.#partitions.has(name));
    if (topics.length === 0) return;
    await createTopics(this.#cluster, topics);
    const counts = new Map(topics.map(({ name }) => [name, this.#cluster.partitionCount(name)]));
    const settings = await describeTopics(this.#cluster, [...counts.keys()]);
    for (const [topic, length] of counts) {
      const maxBatchBytes = settings.get(topic)?.maxBatchBytes;
      this.#partitions.set(
        topic,
        Array.from({ length }, (_, index) => ({ topic, index, maxBatchBytes })),
      );
    }
  }

  /** `change` is the first that needs the route, for errors to name. */
  async routeOf(shape: TableShape, change?: BlockCursor): Promise<TableRoute> {
    const topic = topicOf(this.#spec, shape);
    if (!this.#partitions.has(topic)) await this.prepare([shape]);
    const format = formatOf(this.#spec, shape, this.#structureOf(shape));
    await requireValidSchema(this.#spec, shape, format);
    const route = { shape, format, partitions: this.#partitions.get(topic)! };
    if (!this.#registry) return route;
    try {
      const value = await this.#registry.prefixOf(format.subject, format.schema);
      const key = this.#spec.key === 'none' ? undefined : await this.#registry.prefixOf(`${topic}-key`, 'string');
      return { ...route, prefixes: { value, key } };
    } catch (error) {
      if (!(error instanceof TailraceError) || error.code !== 'change-refused') throw error;
      const row = change ? Math.max(change.before, change.after) : NO_ROW;
      const key = row === NO_ROW ? '' : ` ${describeKey(shape, change!.bytes, row)}`;
      throw new TailraceError(error.code, `Cannot publish ${qualifiedName(shape)}${key}: ${error.message}`, error.fix);
    }
  }

  #structureOf(shape: TableShape): Structure {
    const stored = this.#checkpoints.get('structure', qualifiedName(shape));
    const structure = structureFor(this.#spec, shape, stored);
    if (structure !== stored && storesStructure(this.#spec))
      this.#checkpoints.set('structure', qualifiedName(shape), structure);
    return structure;
  }
}
