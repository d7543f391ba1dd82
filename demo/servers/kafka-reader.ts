import { createRequire } from 'node:module';
import kafkajs from 'kafkajs';
import { decompressFrame } from 'lz4-napi';
import { Cluster, requireSuccess } from '@/server/targets/kafka/cluster';
import type { FetchedRecord } from '@/server/targets/kafka/protocol';

const { CompressionCodecs, CompressionTypes } = kafkajs;
CompressionCodecs[CompressionTypes.LZ4] = () => ({ decompress: (bytes: Buffer) => decompressFrame(bytes) });

type AbortFilter = (batch: { messages: FetchedRecord[]; abortedTransactions: object[] }) => FetchedRecord[];
const withoutAborted = createRequire(import.meta.url)('kafkajs/src/consumer/filterAbortedMessages') as AbortFilter;

export type ReadRecord = FetchedRecord & { partition: number };

const FETCH_BYTES = 4 << 20;
const LATEST = -1;

/** Reads topics as a read_committed consumer does, with kafkajs's decoder and without a consumer group. */
export class TopicReader {
  readonly cluster: Cluster;

  constructor(url: string) {
    this.cluster = new Cluster(url);
  }

  /** Each partition's next offset: after its last decided transaction, or with `uncommitted` after everything. */
  ends(topic: string, uncommitted = false): Promise<number[]> {
    const { cluster } = this;
    return cluster.patiently([topic], async () => {
      if (cluster.partitionCount(topic) === 0) await cluster.refresh([topic]);
      const endOf = async (_: unknown, partition: number) => {
        const { responses } = await cluster.call(cluster.leaderOf(topic, partition), 'ListOffsets', {
          isolationLevel: uncommitted ? 0 : 1,
          topics: [{ topic, partitions: [{ partition, timestamp: LATEST }] }],
        });
        const { errorCode, offset } = responses[0]!.partitions[0]!;
        requireSuccess(errorCode, `list the offsets of ${topic}`);
        return Number(offset);
      };
      return Promise.all(Array.from({ length: cluster.partitionCount(topic) }, endOf));
    });
  }

  /** The records from `offset` on, waiting up to `waitMs` for the first, and the offset after them. */
  fetch(
    topic: string,
    partition: number,
    offset: number,
    waitMs = 0,
  ): Promise<{ records: ReadRecord[]; next: number }> {
    const { cluster } = this;
    return cluster.patiently([topic], async () => {
      const { responses } = await cluster.call(cluster.leaderOf(topic, partition), 'Fetch', {
        isolationLevel: 1,
        maxWaitTime: waitMs,
        minBytes: 1,
        maxBytes: FETCH_BYTES,
        topics: [{ topic, partitions: [{ partition, fetchOffset: offset, maxBytes: FETCH_BYTES }] }],
      });
      const answer = responses[0]!.partitions[0]!;
      requireSuccess(answer.errorCode, `read ${topic}`);
      const abortedTransactions = answer.abortedTransactions.toSorted(byFirstOffset);
      const records = withoutAborted({ messages: answer.messages, abortedTransactions })
        .filter((record) => !record.isControlRecord && Number(record.offset) >= offset)
        .map((record) => Object.assign(record, { partition }));
      return { records, next: Math.max(offset, Number(answer.messages.at(-1)?.offset ?? -1) + 1) };
    });
  }

  /** Every committed record, one partition after another. */
  async *read(topic: string): AsyncGenerator<ReadRecord[]> {
    for (const [partition, end] of (await this.ends(topic)).entries()) {
      for (let offset = 0; offset < end;) {
        const { records, next } = await this.fetch(topic, partition, offset);
        offset = Math.max(next, offset + 1);
        yield records;
      }
    }
  }

  close(): void {
    this.cluster.close();
  }
}

function byFirstOffset(left: object, right: object): number {
  const offsetOf = (transaction: object) => Number((transaction as { firstOffset: string }).firstOffset);
  return offsetOf(left) - offsetOf(right);
}
