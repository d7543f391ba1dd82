import { setTimeout as sleep } from 'node:timers/promises';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import type { CheckpointTopic } from './checkpoint-topic';
import { type Cluster, isRefusal } from './cluster';
import { Outbox } from './outbox';
import { Producer } from './producer';
import { Code } from './protocol';
import type { PublisherSpec } from './settings';
import { longestTransactionMs } from './topics';

const ABORT_PATIENCE_MS = 2000;

/**
 * One writer's time between its fence and its close. Checkpoints are always written in transactions. For exactly-once
 * delivery the messages share those transactions; otherwise they go ahead, through a producer of their own.
 */
export class Session {
  /** Takes the messages. */
  readonly outbox: Outbox;
  /** Part of a UOW has been written, and the rest is to come. */
  insideUow = false;
  readonly #spec: PublisherSpec;
  readonly #cluster: Cluster;
  readonly #checkpoints: CheckpointTopic;
  readonly #transactional: Producer;
  readonly #transactionalOutbox: Outbox;
  readonly #plain?: Producer;
  #committing = 0;

  constructor(spec: PublisherSpec, cluster: Cluster, checkpoints: CheckpointTopic) {
    this.#spec = spec;
    this.#cluster = cluster;
    this.#checkpoints = checkpoints;
    this.#transactional = new Producer(cluster, `tailrace-${spec.application}`);
    this.#transactionalOutbox = this.#outboxOf(this.#transactional);
    if (spec.delivery === 'at-least-once') this.#plain = new Producer(cluster, null);
    this.outbox = this.#plain ? this.#outboxOf(this.#plain) : this.#transactionalOutbox;
  }

  /** How long the broker lets a transaction stay open. */
  get timeoutMs(): number {
    return this.#transactional.timeoutMs;
  }

  /** For how long messages have waited in the open transaction. */
  get openMs(): number {
    const { beganAtMs } = this.#transactional;
    return beganAtMs === undefined || this.#plain || this.#committing > 0 ? 0 : Date.now() - beganAtMs;
  }

  async fence(): Promise<void> {
    await this.#transactional.start(await longestTransactionMs(this.#cluster));
    await this.#plain?.start();
  }

  /** Stores the messages so far, with whatever was set in the checkpoint topic. */
  async commit(): Promise<void> {
    const records = this.#checkpoints.takeChanges();
    this.#committing++;
    if (this.#plain) await this.outbox.afterSending(async () => failpoint('kafka-sent'));
    for (const record of records) this.#transactionalOutbox.add(this.#checkpoints.partition, record);
    await this.#transactionalOutbox.afterSending(async () => {
      if (this.#transactional.beganAtMs === undefined) return;
      failpoint('target-tokens-written');
      await this.#transactional.commit().catch(this.#rethrow);
    });
    this.#committing--;
  }

  /** The failure of a UOW that the broker would not let us finish. */
  outlasted(): TailraceError {
    return new TailraceError(
      'timeout',
      `One source transaction takes longer to publish than the ${this.timeoutMs / 1000} s that Kafka lets a transaction stay open.`,
      "Raise the brokers' transaction.max.timeout.ms, or set `midUowCheckpoints: true`: every change still arrives once, but consumers see such a transaction in parts.",
    );
  }

  async close(): Promise<void> {
    const closed = new TailraceError('internal', 'The publisher was closed.');
    for (const outbox of [this.outbox, this.#transactionalOutbox]) outbox.fail(closed);
    // The next writer's fence aborts it otherwise.
    await Promise.race([
      this.#transactional.abort().catch(() => undefined),
      sleep(ABORT_PATIENCE_MS, undefined, { ref: false }),
    ]);
  }

  #outboxOf(producer: Producer): Outbox {
    const { partition: own } = this.#checkpoints;
    return new Outbox((round) => {
      const send = producer.prepare(round, (partition) => (partition === own ? 'none' : this.#spec.compression));
      return () =>
        producer
          .enlist([own, ...round.keys()])
          .then(() => failpoint('kafka-enlisted'))
          .then(send)
          .catch(this.#rethrow);
    });
  }

  readonly #rethrow = (error: unknown): never => {
    const failure = this.#explain(error);
    for (const outbox of [this.outbox, this.#transactionalOutbox]) outbox.fail(failure);
    throw failure;
  };

  #explain(error: unknown): unknown {
    const { beganAtMs = Infinity } = this.#transactional;
    const fenced = isRefusal(error, Code.InvalidProducerEpoch, Code.ProducerFenced);
    // The broker ends a transaction that has timed out by fencing its producer.
    if ((fenced || isRefusal(error, Code.InvalidTxnState)) && Date.now() - beganAtMs >= this.timeoutMs) {
      if (this.insideUow && !this.#plain && !this.#spec.midUowCheckpoints) return this.outlasted();
      return new TailraceError('busy', 'A Kafka transaction timed out. Its changes will be published again.');
    }
    if (fenced) {
      return new TailraceError(
        'fenced',
        `Another process has taken over as the publisher ${this.#spec.application}.`,
        'Run only one. Publishers that share a cluster need different names.',
      );
    }
    const { OutOfOrderSequence, InvalidTxnState, InvalidProducerIdMapping, UnknownProducerId } = Code;
    // A broker forgets a producer that has been idle for days. A new one starts from the checkpoint.
    const forgotten = isRefusal(
      error,
      OutOfOrderSequence,
      InvalidTxnState,
      InvalidProducerIdMapping,
      UnknownProducerId,
    );
    return forgotten ? new TailraceError('busy', error.message) : error;
  }
}
