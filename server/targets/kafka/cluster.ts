import { setTimeout as sleep } from 'node:timers/promises';
import { TailraceError } from '@/server/errors';
import { BrokerLink, describeCode } from './broker-link';
import { type Address, type KafkaConnection, parseKafkaUrl } from './connection-url';
import { type BrokerNode, Code, type Requests } from './protocol';

/** An error code in a broker's answer. */
export class Refusal extends TailraceError {
  constructor(
    readonly errorCode: number,
    /** Completes "Kafka refuses to". */
    action: string,
    detail?: string | null,
  ) {
    const { type, message, retriable } = describeCode(errorCode);
    const forbidden = type.endsWith('AUTHORIZATION_FAILED');
    super(
      forbidden ? 'prerequisite' : retriable ? 'busy' : 'change-refused',
      `Kafka refuses to ${action}: ${detail || message} (${type})`,
      forbidden ? 'Grant the ACLs that docs/kafka.md lists.' : undefined,
    );
  }
}

export function requireSuccess(errorCode: number, action: string): void {
  if (errorCode !== Code.None) throw new Refusal(errorCode, action);
}

export function isRefusal(error: unknown, ...codes: number[]): error is Refusal {
  return error instanceof Refusal && codes.includes(error.errorCode);
}

function isPassing(error: unknown): boolean {
  return error instanceof TailraceError && (error.code === 'busy' || error.code === 'connection-failed');
}

/** Long enough for an election or a quick restart. After that, the worker's own retries take over. */
const PATIENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 250;

/** A Kafka cluster: its connections, and which broker leads each partition. */
export class Cluster {
  readonly #settings: KafkaConnection;
  readonly #closing = new AbortController();
  readonly #links = new Map<string, BrokerLink>();
  #nodes = new Map<number, BrokerNode>();
  #controllerId = -1;
  /** By topic, each partition's leader. */
  readonly #leaders = new Map<string, number[]>();

  constructor(url: string) {
    this.#settings = parseKafkaUrl(url);
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  get brokerCount(): number {
    return this.#nodes.size;
  }

  get controller(): BrokerNode {
    return this.#nodes.get(this.#controllerId) ?? [...this.#nodes.values()][0]!;
  }

  async link(address: Address): Promise<BrokerLink> {
    this.signal.throwIfAborted();
    const name = `${address.host}:${address.port}`;
    let link = this.#links.get(name);
    if (!link || link.broken) this.#links.set(name, (link = new BrokerLink(address, this.#settings)));
    await link.connect();
    return link;
  }

  async call<Name extends keyof Requests>(address: Address, name: Name, args: Requests[Name][0]) {
    return (await this.link(address)).call(name, args);
  }

  /** Asks the first broker that answers, starting with those that are connected. */
  async callAny<Name extends keyof Requests>(name: Name, args: Requests[Name][0]): Promise<Requests[Name][1]> {
    const candidates = new Map(
      [...this.#settings.seeds, ...this.#nodes.values()].map((at) => [`${at.host}:${at.port}`, at]),
    );
    const rank = ([known]: [string, Address]) =>
      this.#links.has(known) ? (this.#links.get(known)!.broken ? 2 : 0) : 1;
    let failure: unknown;
    for (const [, address] of [...candidates].sort((left, right) => rank(left) - rank(right))) {
      try {
        return await this.call(address, name, args);
      } catch (error) {
        if (!isPassing(error)) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }

  /** Learns these topics' leaders, and returns the topics that do not exist. */
  async refresh(topics: string[]): Promise<string[]> {
    const answer = await this.callAny('Metadata', { topics, allowAutoTopicCreation: false });
    if (answer.brokers.length === 0) throw new TailraceError('busy', 'The Kafka cluster has no broker yet.');
    this.#nodes = new Map(answer.brokers.map((node) => [node.nodeId, node]));
    this.#controllerId = answer.controllerId;
    const missing: string[] = [];
    for (const { topic, topicErrorCode, partitionMetadata } of answer.topicMetadata) {
      if (topicErrorCode === Code.UnknownTopic) missing.push(topic);
      else requireSuccess(topicErrorCode, `describe the topic ${topic}`);
      const leaders: number[] = [];
      for (const { partitionId, leader } of partitionMetadata) leaders[partitionId] = leader;
      this.#leaders.set(topic, leaders);
    }
    return missing;
  }

  /** As of the last `refresh`. */
  partitionCount(topic: string): number {
    return this.#leaders.get(topic)?.length ?? 0;
  }

  leaderOf(topic: string, partition: number): BrokerNode {
    const node = this.#nodes.get(this.#leaders.get(topic)?.[partition] ?? -1);
    if (node) return node;
    throw new TailraceError('busy', `Partition ${partition} of the topic ${topic} is gone or has no leader.`);
  }

  /** Repeats `work` while it fails in a way that passes. `topics` are looked up again before each repeat. */
  async patiently<Result>(topics: string[], work: () => Promise<Result>): Promise<Result> {
    const start = Date.now();
    for (let stale = false; ;) {
      try {
        if (stale && topics.length > 0) await this.refresh(topics);
        return await work();
      } catch (error) {
        const waitedMs = Date.now() - start;
        // A cluster that has never answered is more likely mistyped than restarting.
        if (!isPassing(error) || waitedMs > PATIENCE_MS || this.#nodes.size === 0) throw error;
        stale = !isRefusal(error, Code.ConcurrentTransactions);
        await sleep(Math.min(LONGEST_PAUSE_MS, (stale ? 10 : 1) + waitedMs / 8));
        this.signal.throwIfAborted();
      }
    }
  }

  close(): void {
    const closed = new TailraceError('internal', 'The connection to Kafka was closed.');
    this.#closing.abort(closed);
    for (const link of this.#links.values()) link.destroy(closed);
  }
}
