import { ByteWriter } from '@/server/changes/byte-writer';
import type { Checkpoint } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import type { Structure } from '@/server/targets/formats/structure';
import type { ApplicationState, TableState } from '@/server/targets/target';
import { type Cluster, isRefusal, requireSuccess } from './cluster';
import type { Partition } from './producer';
import { Code, type FetchedRecord } from './protocol';
import type { KafkaRecord } from './record-batch';
import type { NewTopic } from './topics';

/** What a publisher keeps. Each entry is one message, keyed `[publisher, kind, table]`. */
interface Entries {
  /** Under the table name ''. */
  checkpoint: Checkpoint & { tables: number };
  table: TableState;
  structure: Structure;
  /** Consumers may have seen messages of the table. */
  published: true;
}
type Kind = keyof Entries;

const FETCH_BYTES = 1 << 20;
const COMMIT_MARKER = 1;
const [EARLIEST, LATEST] = [-2, -1];

/** Small segments and a short memory for transaction markers keep it quick to read. */
export function checkpointTopicOf(name: string, replicationFactor: number): NewTopic {
  const config = {
    'cleanup.policy': 'compact',
    'segment.bytes': String(2 << 20),
    'delete.retention.ms': '600000',
    'min.cleanable.dirty.ratio': '0.1',
  };
  return { name, partitions: 1, replicationFactor, config };
}

function writerOf(text: string): ByteWriter {
  const out = new ByteWriter(Buffer.byteLength(text));
  out.length = out.bytes.write(text);
  return out;
}

const NO_HEADERS = Buffer.of(0);

/** One publisher's entries in the checkpoint topic, which many may share. Only partition 0 is used. */
export class CheckpointTopic {
  readonly partition: Partition;
  readonly #cluster: Cluster;
  readonly #application: string;
  readonly #applicationId: string;
  readonly #keyPrefix: Buffer;
  /** By key. */
  readonly #entries = new Map<string, { applicationId: string; value: unknown }>();
  readonly #changed = new Set<string>();
  #savedTables?: ApplicationState['tables'];
  #nextOffset?: number;
  /** By producer, our messages in a transaction whose end has not been read yet. */
  readonly #undecided = new Map<string, Map<string, Buffer | null>>();

  constructor(cluster: Cluster, topic: string, application: string, applicationId: string) {
    this.partition = { topic, index: 0 };
    this.#cluster = cluster;
    this.#application = application;
    this.#applicationId = applicationId;
    this.#keyPrefix = Buffer.from(`[${JSON.stringify(application)},`);
  }

  /** Whether another publisher of this name has its checkpoint here. */
  get foreign(): boolean {
    const owner = this.#entries.get(this.#keyOf('checkpoint', ''))?.applicationId;
    return owner !== undefined && owner !== this.#applicationId;
  }

  async exists(): Promise<boolean> {
    const missing = await this.#cluster.patiently([], () => this.#cluster.refresh([this.partition.topic]));
    return missing.length === 0;
  }

  get<Own extends Kind>(kind: Own, table: string): Entries[Own] | undefined {
    const entry = this.#entries.get(this.#keyOf(kind, table));
    return entry?.applicationId === this.#applicationId ? (entry.value as Entries[Own]) : undefined;
  }

  set<Own extends Kind>(kind: Own, table: string, value: Entries[Own] | undefined): void {
    const key = this.#keyOf(kind, table);
    if (value === undefined) this.#entries.delete(key);
    else this.#entries.set(key, { applicationId: this.#applicationId, value });
    this.#changed.add(key);
  }

  /** Removes the entries of others with this name, or with `ours` every entry. */
  clear({ ours }: { ours: boolean }): void {
    for (const [key, { applicationId }] of this.#entries) {
      if (!ours && applicationId === this.#applicationId) continue;
      this.#entries.delete(key);
      this.#changed.add(key);
    }
  }

  /** With `discardDamaged`, a state that has lost some of its entries counts as none. */
  loadState(discardDamaged: boolean): ApplicationState | undefined {
    const stored = this.get('checkpoint', '');
    const tables = this.#tables();
    const whole = tables.length === (stored?.tables ?? 0);
    if (!whole && !discardDamaged) throw this.lost();
    if (!stored || !whole) return undefined;
    return { checkpoint: { position: stored.position, restart: stored.restart }, tables: Object.fromEntries(tables) };
  }

  saveState({ checkpoint, tables }: ApplicationState): void {
    if (tables !== this.#savedTables) {
      for (const [name] of this.#tables()) if (!Object.hasOwn(tables, name)) this.set('table', name, undefined);
      for (const [name, table] of Object.entries(tables)) {
        if (JSON.stringify(table) !== JSON.stringify(this.get('table', name))) this.set('table', name, table);
      }
    }
    const count = tables === this.#savedTables ? this.get('checkpoint', '')!.tables : Object.keys(tables).length;
    this.#savedTables = tables;
    this.set('checkpoint', '', { position: checkpoint.position, restart: checkpoint.restart, tables: count });
  }

  /** The messages that store what was set since the last call. */
  takeChanges(): KafkaRecord[] {
    const records = [...this.#changed].map((key) => {
      const entry = this.#entries.get(key);
      return { key: writerOf(key), value: entry ? writerOf(JSON.stringify(entry)) : null, headers: NO_HEADERS };
    });
    this.#changed.clear();
    return records;
  }

  lost(): TailraceError {
    return new TailraceError(
      'gap',
      `The checkpoint of ${this.#application} is gone from the topic ${this.partition.topic}, so it cannot tell what it has published.`,
      'Restore the topic, or check the connection and `checkpointTopic`. To publish everything again, set `overwrite: true` for one start.',
    );
  }

  /**
   * Reads on to the high watermark. A read_committed reader would stop at another publisher's open transaction, and
   * miss our later checkpoints. So we read uncommitted, and follow the transaction markers ourselves.
   */
  async catchUp(): Promise<void> {
    const { topic } = this.partition;
    const end = await this.#offsetAt(LATEST);
    this.#nextOffset ??= await this.#offsetAt(EARLIEST);
    while (this.#nextOffset < end) {
      const from: number = this.#nextOffset;
      const { records, nextOffset } = await this.#cluster
        .patiently([topic], () => this.#fetch(from))
        .catch((error) => Promise.reject(isRefusal(error, Code.OffsetOutOfRange) ? this.lost() : (error as Error)));
      for (const record of records) if (Number(record.offset) >= from) this.#take(record);
      this.#nextOffset = nextOffset;
    }
  }

  #take({ key, value, isControlRecord, batchContext: { producerId, inTransaction } }: FetchedRecord): void {
    if (isControlRecord) {
      if (key!.readInt16BE(2) === COMMIT_MARKER) this.#undecided.get(producerId)?.forEach(this.#apply);
      this.#undecided.delete(producerId);
    } else if (key?.subarray(0, this.#keyPrefix.length).equals(this.#keyPrefix)) {
      if (!inTransaction) return this.#apply(value, key.toString());
      const messages = this.#undecided.get(producerId) ?? new Map<string, Buffer | null>();
      this.#undecided.set(producerId, messages.set(key.toString(), value));
    }
  }

  readonly #apply = (value: Buffer | null, key: string): void => {
    if (value) this.#entries.set(key, JSON.parse(value.toString()) as { applicationId: string; value: unknown });
    else this.#entries.delete(key);
  };

  async #fetch(fetchOffset: number): Promise<{ records: FetchedRecord[]; nextOffset: number }> {
    const { topic } = this.partition;
    const { responses } = await this.#cluster.call(this.#cluster.leaderOf(topic, 0), 'Fetch', {
      isolationLevel: 0,
      maxWaitTime: 0,
      minBytes: 0,
      maxBytes: FETCH_BYTES,
      topics: [{ topic, partitions: [{ partition: 0, fetchOffset, maxBytes: FETCH_BYTES }] }],
    });
    const { errorCode, messages, highWatermark } = responses[0]!.partitions[0]!;
    requireSuccess(errorCode, `read the topic ${topic}`);
    if (Number(highWatermark) <= fetchOffset) throw new TailraceError('busy', `The leader of ${topic} is catching up.`);
    // Compaction can leave batches with no records, which show no offset.
    return { records: messages, nextOffset: Math.max(fetchOffset, Number(messages.at(-1)?.offset ?? 0)) + 1 };
  }

  #offsetAt(timestamp: number): Promise<number> {
    const { topic } = this.partition;
    return this.#cluster.patiently([topic], async () => {
      const { responses } = await this.#cluster.call(this.#cluster.leaderOf(topic, 0), 'ListOffsets', {
        isolationLevel: 0,
        topics: [{ topic, partitions: [{ partition: 0, timestamp }] }],
      });
      const { errorCode, offset } = responses[0]!.partitions[0]!;
      requireSuccess(errorCode, `read the topic ${topic}`);
      return Number(offset);
    });
  }

  #tables(): [string, TableState][] {
    return [...this.#entries].flatMap(([key, { applicationId, value }]): [string, TableState][] => {
      const [, kind, table] = JSON.parse(key) as [string, Kind, string];
      return kind === 'table' && applicationId === this.#applicationId ? [[table, value as TableState]] : [];
    });
  }

  #keyOf(kind: Kind, table: string): string {
    return JSON.stringify([this.#application, kind, table]);
  }
}
