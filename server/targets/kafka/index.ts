import { type Block, isChange, RecordKind } from '@/server/changes/block';
import { BlockCursor, type Uow } from '@/server/changes/block-cursor';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Checkpoint, LAST_INDEX, sequenceToken } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import { noteGarbage } from '@/server/garbage';
import { ChangeOrigin } from '@/server/mapping/change-origin';
import type { KafkaOptions } from '@/server/schemas/kafka-options';
import type {
  ApplicationState,
  CheckRequest,
  Destination,
  LoadedTable,
  Loader,
  Pace,
  Target,
  TargetSpec,
} from '@/server/targets/target';
import { CheckpointTopic, checkpointTopicOf } from './checkpoint-topic';
import { checkPublisher, expiringCheckpoints, foreignCheckpoint } from './checks';
import { Cluster } from './cluster';
import { type MessageSchema, messageSchemas } from './message-schemas';
import { Routes, topicsOf } from './routes';
import { Session } from './session';
import { type PublisherSpec, publisherSpecOf, topicOf } from './settings';
import { TablePublisher } from './table-publisher';
import { createTopics, describeTopics } from './topics';

/** At-least-once messages do not wait for their checkpoint, so it need not hurry. */
const PACES: Record<KafkaOptions['delivery'], Pace> = {
  'exactly-once': { idleMs: 0, busyMs: 250 },
  'at-least-once': { idleMs: 500, busyMs: 500 },
};
const MID_UOW_CHECKPOINT_MS = 5000;
/** A load's rows follow the changes of a UOW at the snapshot's own position. */
const FIRST_LOAD_INDEX = 2 ** 31;
const USUAL_REPLICAS = 3;

/** Kafka as a target: the Publisher. */
export class KafkaTarget implements Target {
  readonly streamsBesideLoads = 'in-turns';
  readonly pace: Pace;
  readonly #spec: PublisherSpec;
  readonly #cluster: Cluster;
  readonly #checkpoints: CheckpointTopic;
  readonly #routes: Routes;
  readonly #session: Session;
  readonly #cursor = new BlockCursor();
  readonly #origin = new ChangeOrigin();
  readonly #publishers = new WeakMap<TableShape, TablePublisher>();
  /** Of the last commit, until a UOW ends after it. */
  #loadUow?: Uow;
  #committed?: ApplicationState;
  /** The open UOW's tables in the order of their first changes, each with its last change's index. */
  readonly #uowTables = new Map<TablePublisher, number>();
  #lastPublisher?: TablePublisher;
  readonly #loadIndexes = new Map<string, { next: number }>();

  constructor(target: TargetSpec, options: KafkaOptions) {
    const spec = (this.#spec = publisherSpecOf(target, options));
    this.pace = PACES[spec.delivery];
    this.#cluster = new Cluster(spec.url);
    this.#checkpoints = new CheckpointTopic(this.#cluster, spec.checkpointTopic, spec.application, spec.applicationId);
    this.#routes = new Routes(spec, this.#cluster, this.#checkpoints);
    this.#session = new Session(spec, this.#cluster, this.#checkpoints);
  }

  check({ tables }: CheckRequest): Promise<Check[]> {
    return checkPublisher(this.#spec, this.#cluster, this.#checkpoints, tables);
  }

  async preview(shape: TableShape): Promise<{ title: string; text: string }[]> {
    const [{ topic, schema }] = (await messageSchemas(this.#spec, [shape])) as [MessageSchema];
    const kind = this.#spec.format === 'debezium' ? 'Kafka Connect' : 'Avro';
    return [{ title: `${kind} schema for the topic ${topic}`, text: JSON.stringify(schema, null, 2) }];
  }

  async open(): Promise<ApplicationState | undefined> {
    const [spec, checkpoints] = [this.#spec, this.#checkpoints];
    const expected = spec.delivered && !spec.overwrite;
    if (!(await checkpoints.exists())) {
      if (expected) throw checkpoints.lost();
      const replicas = spec.replicationFactor ?? Math.min(USUAL_REPLICAS, this.#cluster.brokerCount);
      await createTopics(this.#cluster, [checkpointTopicOf(spec.checkpointTopic, replicas)]);
    }
    const settings = (await describeTopics(this.#cluster, [spec.checkpointTopic])).get(spec.checkpointTopic);
    checkpoints.partition.maxBatchBytes = settings?.maxBatchBytes;
    const expiring = expiringCheckpoints(spec.checkpointTopic, settings);
    if (expiring) throw new TailraceError('prerequisite', expiring.message, expiring.fix);

    // This first reading only spares a namesake the fence. What counts is read after it.
    await this.#readOwnCheckpoint();
    await this.#session.fence();
    await this.#readOwnCheckpoint();
    checkpoints.clear({ ours: false });
    const state = checkpoints.loadState(spec.overwrite);
    if (!state && expected) throw checkpoints.lost();
    return state;
  }

  async locate(shapes: TableShape[]): Promise<Destination[]> {
    const names = topicsOf(this.#spec, shapes).map(({ name }) => name);
    const missing = new Set(await this.#cluster.patiently([], () => this.#cluster.refresh(names)));
    return shapes.map((shape) => topicOf(this.#spec, shape)).map((name) => ({ name, missing: missing.has(name) }));
  }

  async startLoad(loads: LoadedTable[], state: ApplicationState, snapshot: Checkpoint): Promise<void> {
    const shapes = loads.map(({ shape }) => shape);
    const seen = shapes.filter((shape) => this.#checkpoints.get('published', qualifiedName(shape)));
    await this.#prepareRoutes(shapes);
    await this.commit(state);
    failpoint('load-marked');
    this.#loadUow = { ...snapshot, id: '', user: '', commitTimeUs: BigInt(Date.now()) * 1000n };
    this.#origin.beginDecoded(this.#loadUow);
    // Consumers may hold rows that the snapshot no longer has.
    for (const shape of seen) (await this.#publisherOf(shape)).truncate(FIRST_LOAD_INDEX);
  }

  async openLoader(): Promise<Loader> {
    return { copy: (shape, blocks) => this.#load(shape, blocks), close: async () => undefined };
  }

  async prepare(shapes: TableShape[]): Promise<void> {
    await this.#prepareRoutes(shapes);
    await this.#session.commit();
  }

  async write({ bytes, end, backlog }: Block): Promise<void> {
    const session = this.#session;
    const cursor = this.#cursor.open(bytes);
    noteGarbage(bytes.length);
    try {
      while (cursor.end < bytes.length) {
        const unknown = this.#publishChanges(cursor);
        if (unknown) {
          await this.#publisherOf(unknown, cursor);
          cursor.end = cursor.start;
        }
        await session.outbox.breathe();
      }
    } catch (error) {
      // Part of a UOW may be in the outbox, and must never be committed.
      session.outbox.fail(error);
      throw error;
    }
    if (this.#spec.delivery === 'at-least-once' && !backlog) session.outbox.sendSoon();
    session.insideUow = !end;
    if (end) return;
    if (this.#spec.midUowCheckpoints && session.openMs > this.#partMs) await this.#commitPartOfUow();
    else if (session.openMs > session.timeoutMs) throw session.outlasted();
  }

  commit(state: ApplicationState): Promise<void> {
    this.#checkpoints.saveState((this.#committed = state));
    return this.#session.commit();
  }

  async forget(): Promise<void> {
    if (!(await this.#checkpoints.exists())) return;
    await this.#checkpoints.catchUp();
    if (this.#checkpoints.foreign) return;
    await this.#session.fence();
    await this.#checkpoints.catchUp();
    this.#checkpoints.clear({ ours: true });
    await this.#session.commit();
  }

  async close(): Promise<void> {
    await this.#session.close();
    this.#cluster.close();
  }

  /** After this long, a transaction that may be committed in parts is. */
  get #partMs(): number {
    return Math.min(this.#spec.midUowCheckpoints ? MID_UOW_CHECKPOINT_MS : Infinity, this.#session.timeoutMs / 3);
  }

  async #prepareRoutes(shapes: TableShape[]): Promise<void> {
    await this.#routes.prepare(shapes);
    // Such messages are seen before their checkpoint, so the mark must be stored ahead of them.
    if (this.#spec.delivery === 'at-least-once') for (const shape of shapes) this.#markPublished(qualifiedName(shape));
  }

  async #readOwnCheckpoint(): Promise<void> {
    await this.#checkpoints.catchUp();
    if (!this.#checkpoints.foreign || this.#spec.overwrite) return;
    const { message, fix } = foreignCheckpoint(this.#spec);
    throw new TailraceError('target-not-empty', message, fix);
  }

  /** Goes on until the outbox needs a turn, or until a change whose shape is new, which it returns. */
  #publishChanges(cursor: BlockCursor): TableShape | undefined {
    const { outbox } = this.#session;
    const { commitMessages, midUowCheckpoints } = this.#spec;
    const followsTables = commitMessages !== 'none' || midUowCheckpoints;
    while (!outbox.due && cursor.next()) {
      if (isChange(cursor.kind)) {
        const publisher = this.#publishers.get(cursor.shape);
        if (!publisher) return cursor.shape;
        publisher.change(cursor);
        if (followsTables) this.#uowTables.set((this.#lastPublisher = publisher), cursor.index);
      } else if (cursor.kind === RecordKind.Begin) {
        this.#origin.begin(cursor.bytes, cursor.start);
      } else if (cursor.kind === RecordKind.Commit && followsTables) {
        this.#endUow();
      }
    }
    return undefined;
  }

  #endUow(): void {
    const last = this.#lastPublisher;
    if (this.#spec.commitMessages === 'last-table' && last?.lastPartition) last.commit(last.lastPartition);
    for (const publisher of this.#uowTables.keys()) {
      for (const partition of publisher.touched ?? []) publisher.commit(partition);
      publisher.touched?.clear();
    }
    this.#uowTables.clear();
    this.#lastPublisher = this.#committed = undefined;
  }

  /** The checkpoint stays before the UOW, and each table's own token says how far into it the table has come. */
  async #commitPartOfUow(): Promise<void> {
    if (!this.#committed) return;
    const tables = { ...this.#committed.tables };
    for (const [{ name }, index] of this.#uowTables) {
      const sequence = sequenceToken(this.#origin.position, index);
      if (sequence > tables[name]!.sequence) tables[name] = { ...tables[name]!, sequence };
    }
    await this.commit({ ...this.#committed, tables });
    failpoint('kafka-mid-uow');
  }

  async #load(shape: TableShape, blocks: AsyncIterable<Block>): Promise<void> {
    const session = this.#session;
    const cursor = new BlockCursor();
    const index = this.#loadIndexes.get(qualifiedName(shape)) ?? { next: FIRST_LOAD_INDEX + 1 };
    this.#loadIndexes.set(qualifiedName(shape), index);
    let publisher = this.#publishers.get(shape);
    for await (const { bytes } of blocks) {
      // The stream may have had a turn.
      this.#origin.beginDecoded(this.#loadUow!);
      noteGarbage(bytes.length);
      for (cursor.open(bytes); cursor.next();) {
        if (!isChange(cursor.kind)) continue;
        publisher ??= await this.#publisherOf(shape, cursor);
        publisher.loadedRow(cursor, Math.min(index.next++, LAST_INDEX));
        if (session.outbox.due) await session.outbox.breathe();
      }
      publisher?.touched?.clear();
      if (session.openMs > this.#partMs) await session.commit();
    }
  }

  async #publisherOf(shape: TableShape, change?: BlockCursor): Promise<TablePublisher> {
    const route = await this.#routes.routeOf(shape, change);
    const publisher = new TablePublisher(this.#spec, route, this.#session.outbox, this.#origin);
    if (this.#spec.commitMessages === 'all-tables') publisher.touched = new Set();
    this.#publishers.set(shape, publisher);
    this.#markPublished(publisher.name);
    return publisher;
  }

  #markPublished(table: string): void {
    if (!this.#checkpoints.get('published', table)) this.#checkpoints.set('published', table, true);
  }
}
