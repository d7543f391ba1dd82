import type { ByteWriter } from '@/server/changes/byte-writer';
import type { Partition, Round } from './producer';
import { BATCH_HEADER_BYTES, type KafkaRecord, RecordBatch, sizeOf } from './record-batch';

/** Just under what brokers take by default. */
const BATCH_BYTES = 1_000_000;
const ROUND_BYTES = 4 << 20;
/** Writers are held back while more than this waits to be sent. */
const QUEUED_BYTES = 4 << 20;
/** A send takes several turns of the event loop, so the writer gives way after this much. */
const BREATH_BYTES = 128 << 10;
const SPARE_BYTES = 16 << 20;

interface Step {
  run(): Promise<void>;
  bytes: number;
  settle?: { resolve(): void; reject(error: unknown): void };
}

/** Gathers messages into rounds, and runs the sends and the commits one after another, behind the writer. */
export class Outbox {
  readonly #prepare: (round: Round) => () => Promise<void>;
  #round: Round = new Map();
  #roundBytes = 0;
  readonly #steps: Step[] = [];
  #queuedBytes = 0;
  #unbreathedBytes = 0;
  #running?: Promise<void>;
  #sendWhenIdle = false;
  #failure?: { error: unknown };
  readonly #spare: ByteWriter[] = [];
  #spareBytes = 0;

  /** `prepare` is called as each round is closed, and what it returns when the round's turn comes. */
  constructor(prepare: (round: Round) => () => Promise<void>) {
    this.#prepare = prepare;
  }

  /** Whether the writer should call `breathe` now. */
  get due(): boolean {
    return this.#unbreathedBytes >= BREATH_BYTES;
  }

  /** Returns the message's batch if the message alone may be too large for the topic. */
  add(partition: Partition, record: KafkaRecord): RecordBatch | undefined {
    const size = sizeOf(record);
    const limit = Math.min(BATCH_BYTES, partition.maxBatchBytes ?? BATCH_BYTES);
    let batch = this.#round.get(partition);
    if (this.#roundBytes >= ROUND_BYTES || (batch && batch.out.length + size > limit)) {
      this.closeRound();
      batch = undefined;
    }
    if (!batch) this.#round.set(partition, (batch = new RecordBatch(this.#takeSpare())));
    batch.append(record);
    this.#roundBytes += size;
    this.#unbreathedBytes += size;
    return BATCH_HEADER_BYTES + size > limit ? batch : undefined;
  }

  closeRound(): void {
    const round = this.#round;
    if (round.size === 0) return;
    const bytes = this.#roundBytes;
    this.#round = new Map();
    this.#roundBytes = 0;
    const send = this.#prepare(round);
    this.#push({ bytes, run: () => send().then(() => this.#recycle(round)) });
  }

  /** Sends what has been added as soon as nothing else is being sent. */
  sendSoon(): void {
    if (this.#running) this.#sendWhenIdle = true;
    else this.closeRound();
  }

  /** Runs `work` once everything added so far is stored. */
  afterSending(work: () => Promise<void>): Promise<void> {
    this.closeRound();
    return new Promise((resolve, reject) => this.#push({ bytes: 0, run: work, settle: { resolve, reject } }));
  }

  /** Lets the sends go on, and waits while too much is queued. Throws if one has failed. */
  async breathe(): Promise<void> {
    if (this.due && this.#running) await new Promise(setImmediate);
    this.#unbreathedBytes = 0;
    while (this.#queuedBytes > QUEUED_BYTES && !this.#failure) await this.#running;
    if (this.#failure) throw this.#failure.error;
  }

  /** Drops what is queued, and sends nothing more. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    for (const step of this.#steps.splice(0)) step.settle?.reject(this.#failure.error);
  }

  #push(step: Step): void {
    if (this.#failure) return step.settle?.reject(this.#failure.error);
    this.#steps.push(step);
    this.#queuedBytes += step.bytes;
    this.#runNext();
  }

  #runNext(): void {
    if (this.#running || this.#failure) return;
    const step = this.#steps.shift();
    if (!step) {
      if (this.#sendWhenIdle) this.closeRound();
      this.#sendWhenIdle = false;
      return;
    }
    this.#running = step.run().then(
      () => {
        this.#queuedBytes -= step.bytes;
        this.#running = undefined;
        step.settle?.resolve();
        this.#runNext();
      },
      (error) => {
        this.fail(error);
        step.settle?.reject(this.#failure!.error);
      },
    );
  }

  #takeSpare(): ByteWriter | undefined {
    const spare = this.#spare.pop();
    this.#spareBytes -= spare?.bytes.length ?? 0;
    return spare;
  }

  #recycle(round: Round): void {
    for (const { out } of round.values()) {
      if (this.#spareBytes + out.bytes.length > SPARE_BYTES) continue;
      this.#spareBytes += out.bytes.length;
      this.#spare.push(out);
    }
  }
}
