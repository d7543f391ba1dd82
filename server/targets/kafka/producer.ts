import { ByteWriter } from '@/server/changes/byte-writer';
import { TailraceError } from '@/server/errors';
import { type Cluster, isRefusal, Refusal, requireSuccess } from './cluster';
import { type BrokerNode, Code, type ProducerId } from './protocol';
import type { Compression, RecordBatch } from './record-batch';

/** One object stands for each partition. */
export interface Partition {
  topic: string;
  index: number;
  /** The topic's `max.message.bytes`, if known. */
  maxBatchBytes?: number;
}

/** At most one batch for each partition, so that a batch is stored before the next of its partition is sent. */
export type Round = Map<Partition, RecordBatch>;

interface Sealed {
  partition: Partition;
  batch: RecordBatch;
  bytes: Buffer;
}

const ALL_REPLICAS = 0xffff;
const PRODUCE_TIMEOUT_MS = 30_000;
const SEQUENCES = 2 ** 31;
/** Brokers hang up on a larger request, unless set otherwise. */
const MAX_REQUEST_BYTES = 100 << 20;
const USUAL_TRANSACTION_MS = 15 * 60_000;
const SHORTEST_TRANSACTION_MS = 1000;

function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/**
 * An idempotent producer, with transactions if it has a transactional id. Its calls must not overlap, and after any
 * failure it is discarded. A batch that is sent again keeps its sequence numbers, so the broker stores it once.
 */
export class Producer {
  /** How long the broker lets a transaction stay open. */
  timeoutMs = USUAL_TRANSACTION_MS;
  /** When the open transaction began. */
  beganAtMs?: number;
  readonly #cluster: Cluster;
  readonly #transactionalId: string | null;
  #id!: ProducerId;
  #coordinator?: BrokerNode;
  readonly #sequences = new Map<Partition, number>();
  readonly #enlisted = new Set<Partition>();

  constructor(cluster: Cluster, transactionalId: string | null) {
    this.#cluster = cluster;
    this.#transactionalId = transactionalId;
  }

  /** Fences every earlier producer with this transactional id, and returns once its last transaction has ended. */
  async start(longestTransactionMs = USUAL_TRANSACTION_MS): Promise<void> {
    const transactionalId = this.#transactionalId;
    this.timeoutMs = longestTransactionMs;
    const request = { transactionalId, transactionTimeout: this.timeoutMs };
    try {
      this.#id = await this.#cluster.patiently([], async () => {
        const accept = ({ errorCode, producerId, producerEpoch }: ProducerId & { errorCode: number }) => {
          requireSuccess(errorCode, `start the producer ${transactionalId ?? ''}`.trim());
          return { producerId, producerEpoch };
        };
        if (transactionalId === null) return accept(await this.#cluster.callAny('InitProducerId', request));
        return this.#coordinate(async (node) => accept(await this.#cluster.call(node, 'InitProducerId', request)));
      });
    } catch (error) {
      // We may not read the broker's limit, and it is lower than usual.
      if (!isRefusal(error, Code.InvalidTransactionTimeout) || this.timeoutMs < SHORTEST_TRANSACTION_MS) throw error;
      await this.start(Math.floor(this.timeoutMs * 0.75));
    }
  }

  /** Adds these partitions to the open transaction, or to a new one. */
  async enlist(partitions: Partition[]): Promise<void> {
    const transactionalId = this.#transactionalId;
    const added = partitions.filter((partition) => !this.#enlisted.has(partition));
    if (transactionalId === null || added.length === 0) return;
    const topics = [...groupBy(added, ({ topic }) => topic)].map(([topic, own]) => ({
      topic,
      partitions: own.map(({ index }) => index),
    }));
    await this.#cluster.patiently([], () =>
      this.#coordinate(async (node) => {
        const sentAtMs = Date.now();
        const { errors } = await this.#cluster.call(node, 'AddPartitionsToTxn', {
          transactionalId,
          ...this.#id,
          topics,
        });
        for (const { topic, partitionErrors } of errors) {
          for (const { errorCode } of partitionErrors) {
            // That code only says that another partition was refused.
            if (errorCode !== Code.OperationNotAttempted) requireSuccess(errorCode, `write to the topic ${topic}`);
          }
        }
        this.beganAtMs ??= sentAtMs;
      }),
    );
    for (const partition of added) this.#enlisted.add(partition);
  }

  /** Starts compressing the round at once. The returned function sends it, and must be called in order. */
  prepare(round: Round, compressionOf: (partition: Partition) => Compression): () => Promise<void> {
    const sealing = Promise.all(
      [...round].map(async ([partition, batch]): Promise<Sealed> => {
        const sequence = this.#sequences.get(partition) ?? 0;
        this.#sequences.set(partition, (sequence + batch.count) % SEQUENCES);
        const bytes = await batch.seal(this.#id, sequence, this.#transactionalId !== null, compressionOf(partition));
        return { partition, batch, bytes };
      }),
    );
    sealing.catch(() => undefined);
    return async () => this.#send(new Set(await sealing));
  }

  /** Ends the open transaction. */
  async commit(): Promise<void> {
    const request = { transactionalId: this.#transactionalId!, ...this.#id, transactionResult: true };
    const lost = await this.#cluster.patiently([], () =>
      this.#coordinate(async (node) => {
        const link = await this.#cluster.link(node);
        // An unanswered request may still arrive, and would end the next transaction early. Only a new epoch is safe.
        const answer = await link.call('EndTxn', request).catch((error: Error) => error);
        if (answer instanceof Error) return answer;
        requireSuccess(answer.errorCode, 'commit a transaction');
      }),
    );
    if (lost) throw lost;
    this.#enlisted.clear();
    this.beganAtMs = undefined;
  }

  /** Tries once, so that consumers need not wait for the transaction to time out. */
  async abort(): Promise<void> {
    if (this.beganAtMs === undefined || !this.#coordinator) return;
    const request = { transactionalId: this.#transactionalId!, ...this.#id, transactionResult: false };
    await this.#cluster.call(this.#coordinator, 'EndTxn', request);
  }

  async #coordinate<Result>(work: (coordinator: BrokerNode) => Promise<Result>): Promise<Result> {
    if (!this.#coordinator) {
      const groupId = this.#transactionalId!;
      const { errorCode, coordinator } = await this.#cluster.callAny('GroupCoordinator', {
        groupId,
        coordinatorType: 1,
      });
      requireSuccess(errorCode, `coordinate the transactional id ${groupId}`);
      this.#coordinator = coordinator;
    }
    try {
      return await work(this.#coordinator);
    } catch (error) {
      const stillThere = isRefusal(error, Code.ConcurrentTransactions, Code.TopicAuthorizationFailed);
      if (!stillThere) this.#coordinator = undefined;
      throw error;
    }
  }

  async #send(unsent: Set<Sealed>): Promise<void> {
    for (const sealed of unsent) {
      if (sealed.bytes.length > (sealed.partition.maxBatchBytes ?? MAX_REQUEST_BYTES)) throw tooLarge(sealed);
    }
    const topics = new Set([...unsent].map(({ partition }) => partition.topic));
    await this.#cluster.patiently([...topics], async () => {
      const byLeader = groupBy(unsent, ({ partition }) => this.#cluster.leaderOf(partition.topic, partition.index));
      const results = await Promise.allSettled([...byLeader].map(([node, own]) => this.#produce(node, own, unsent)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    });
  }

  /** Removes from `unsent` what the broker has stored, and throws if that is not all of `batches`. */
  async #produce(node: BrokerNode, batches: Sealed[], unsent: Set<Sealed>): Promise<void> {
    const byTopic = groupBy(batches, ({ partition }) => partition.topic);
    const answer = await (await this.#cluster.link(node)).produce(this.#requestBody(byTopic));
    const codes = new Map(
      answer.topics.flatMap(({ topicName, partitions }) =>
        partitions.map(({ partition, errorCode }) => [`${topicName} ${partition}`, errorCode]),
      ),
    );
    let failure: Error | undefined;
    for (const sealed of batches) {
      const code = codes.get(`${sealed.partition.topic} ${sealed.partition.index}`) ?? Code.UnknownTopic;
      if (code === Code.None || code === Code.DuplicateSequence) unsent.delete(sealed);
      else failure ??= refusalOf(code, sealed);
    }
    if (failure) throw failure;
  }

  #requestBody(byTopic: Map<string, Sealed[]>): Buffer[] {
    const parts: Buffer[] = [];
    const writeName = (name: string | null) => {
      framing.uint16(name === null ? -1 : Buffer.byteLength(name));
      framing.text(name ?? '');
    };
    writeName(this.#transactionalId);
    framing.uint16(ALL_REPLICAS);
    framing.uint32(PRODUCE_TIMEOUT_MS);
    framing.uint32(byTopic.size);
    for (const [topic, batches] of byTopic) {
      writeName(topic);
      framing.uint32(batches.length);
      for (const { partition, bytes } of batches) {
        framing.uint32(partition.index);
        framing.uint32(bytes.length);
        parts.push(framing.take(), bytes);
      }
    }
    return parts;
  }
}

const framing = new ByteWriter(1024);

function refusalOf(code: number, sealed: Sealed): Error {
  if (code === Code.MessageTooLarge || code === Code.RecordListTooLarge) return tooLarge(sealed);
  const { topic } = sealed.partition;
  if (code !== Code.InvalidRecord) return new Refusal(code, `write to the topic ${topic}`);
  return new TailraceError(
    'change-refused',
    `Kafka finds a message invalid for the topic ${topic}. A compacted topic refuses one that has no key.`,
    'Give every table a key, and in the debezium format set `truncates: false`; or stop compacting the topic.',
  );
}

function tooLarge({ partition: { topic, maxBatchBytes }, batch, bytes }: Sealed): TailraceError {
  const limit = maxBatchBytes !== undefined && bytes.length > maxBatchBytes ? ` (${maxBatchBytes})` : '';
  const what = batch.oversized ?? `A batch of ${batch.count} messages`;
  return new TailraceError(
    'change-refused',
    `${what} takes ${bytes.length} bytes, more than the topic ${topic} allows${limit}.`,
    batch.oversized
      ? "Raise the topic's max.message.bytes, set `compression: lz4`, or drop the large column from the table's map."
      : 'Grant DescribeConfigs on the topic, so that batches are cut to its max.message.bytes, and start again.',
  );
}
