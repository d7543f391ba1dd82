import { setTimeout as sleep } from 'node:timers/promises';
import { type Debezium, type DebeziumOptions, startDebezium } from '@/demo/servers/debezium';
import { type ReadRecord, TopicReader } from '@/demo/servers/kafka-reader';
import { createTopics } from '@/server/targets/kafka/topics';
import { type Usage, watchUsage } from './measure';

const POLL_MS = 20;
const SAMPLE_EVERY = 1000;

export interface Arrival {
  /** From the first message that was written to the last that a read_committed consumer can see. */
  seconds: number;
  /** Messages a second, over the second half of them. */
  warmRate: number;
}

/** Topics with one partition each, watched from outside by their offsets. */
export class Arrivals {
  readonly reader: TopicReader;

  private constructor(
    url: string,
    readonly topics: string[],
  ) {
    this.reader = new TopicReader(url);
  }

  /** Creates the topics, so that neither side's time includes that. */
  static async create(url: string, topics: string[]): Promise<Arrivals> {
    const arrivals = new Arrivals(url, topics);
    await createTopics(
      arrivals.reader.cluster,
      topics.map((name) => ({ name, partitions: 1 })),
    );
    return arrivals;
  }

  /** Resolves once `messages` have come. If `producing` ends before that, it rejects. */
  async watch(messages: number, producing: Promise<unknown>): Promise<Arrival> {
    let ended = false;
    void producing.finally(() => (ended = true)).catch(() => undefined);
    let firstMs: number | undefined;
    let half: { atMs: number; count: number } | undefined;
    for (let endedPolls = 0; endedPolls < 50; await sleep(POLL_MS)) {
      const [count, atMs] = [await this.#offsets(true), performance.now()];
      if (count > 0) firstMs ??= atMs - POLL_MS;
      if (count >= messages / 2) half ??= { atMs, count };
      // Transaction markers take offsets too, so no transaction may be open either.
      if (count >= messages && (await this.#offsets(false)) >= count) {
        return { seconds: (atMs - firstMs!) / 1000, warmRate: (1000 * (count - half!.count)) / (atMs - half!.atMs) };
      }
      if (ended) endedPolls++;
    }
    await producing;
    throw new Error(`Fewer than ${messages} messages reached ${this.topics.join(', ')}.`);
  }

  /** Reads everything, checks the count, and returns every thousandth message of each topic. */
  async sample(messages: number): Promise<ReadRecord[][]> {
    let total = 0;
    const samples: ReadRecord[][] = [];
    for (const topic of this.topics) {
      const own: ReadRecord[] = [];
      let count = 0;
      for await (const records of this.reader.read(topic)) {
        for (const record of records) {
          if (count++ % SAMPLE_EVERY === 0) own.push({ ...record, value: record.value && Buffer.from(record.value) });
        }
      }
      samples.push(own);
      total += count;
    }
    this.reader.close();
    if (total !== messages) throw new Error(`${this.topics.join(', ')} hold ${total} messages, not ${messages}.`);
    return samples;
  }

  async #offsets(uncommitted: boolean): Promise<number> {
    const ends = await Promise.all(this.topics.map((topic) => this.reader.ends(topic, uncommitted)));
    return ends.flat().reduce((sum, end) => sum + end, 0);
  }
}

/** Runs Debezium until `messages` have arrived. Its usage includes its start. */
export async function timeDebezium(
  options: DebeziumOptions,
  arrivals: Arrivals,
  messages: number,
): Promise<Arrival & { usage: Usage }> {
  const debezium: Debezium = await startDebezium(options);
  const usage = watchUsage(debezium.process.pid!);
  try {
    const failed = debezium.process.exited.then(() => Promise.reject(debezium.process.failure('exited')));
    return { ...(await arrivals.watch(messages, failed)), usage: usage() };
  } finally {
    await debezium.stop();
  }
}
