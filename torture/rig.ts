import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Installation } from '@/demo/installation';
import { loopback } from '@/demo/servers/free-port';
import { startKafka } from '@/demo/servers/kafka';
import { Bank, CREATE_ENTRIES, CREATE_TABLES } from './bank';
import { type Database, type Engine, runOnce, type Server, Session, startDatabase } from './databases';
import { Disk } from './disk';
import { applicationConfig, type Flow, groupConfig, loggerOf, type TargetKind } from './flows';
import { FilesObserver } from './observers/files';
import { KafkaObserver } from './observers/kafka';
import type { Observer } from './observers/observer';
import { SqlObserver } from './observers/sql';
import { Proxy } from './proxy';
import { BANK_DATABASE, Workload } from './workload';

export type Role = 'source' | 'target' | 'broker' | 'metadata';

/** Something that a fault can strike, with the flows that depend on it. */
export interface Victim {
  name: string;
  flows: Flow[];
  /** The worker that dies of its faults, if that is a Logger and not the flows' own. */
  worker?: string;
}

export interface Worker extends Victim {
  /** What it writes. */
  kind: 'log' | TargetKind;
  /** Where, if that is on this host's disk. */
  folder?: string;
}

/** The servers of one run, each behind a proxy, and an installation that is configured for its flows. */
export class Rig {
  readonly servers: (Victim & { role: Role; server: Server })[] = [];
  readonly proxies: (Victim & { role: Role; proxy: Proxy })[] = [];
  readonly workers: Worker[] = [];
  readonly workloads = new Map<Engine, Workload>();
  readonly observers = new Map<Flow, Observer>();
  readonly disk: Disk;
  /** The folder through which workers are told to fail. */
  readonly orders: string;
  readonly #banks = new Map<Engine, Bank>();
  readonly #connections: Record<string, { url: string }> = {};

  constructor(
    readonly installation: Installation,
    readonly flows: Flow[],
    readonly seed: number,
  ) {
    this.disk = new Disk(join(installation.scratch.path, 'fsyncs'));
    mkdirSync((this.orders = join(installation.scratch.path, 'orders')));
  }

  /** Starts the servers and the workloads, and applies the config. */
  async start(uowsPerSecond: number): Promise<void> {
    const { flows } = this;
    const sources = [...new Set(flows.map(({ source }) => source))];
    for (const source of sources) this.#banks.set(source, new Bank(this.seed, source));
    const starts = [
      this.#startMetadata(),
      ...sources.map((source) => this.#startSource(source)),
      ...[...new Set(flows.map(({ target }) => target))].map((target) => this.#startTarget(target)),
    ] as const;
    // All must have ended before any is stopped.
    await Promise.allSettled(starts);
    const [metadata] = await Promise.all(starts);
    for (const workload of this.workloads.values()) await workload.start(this.seed, uowsPerSecond);

    const applications = (kafka: boolean) =>
      flows
        .filter(({ target }) => (target === 'kafka') === kafka)
        .map((flow) => [flow.name, applicationConfig(flow)] as const);
    await this.installation.apply({
      connections: this.#connections,
      groups: Object.fromEntries(sources.map((source) => [source, groupConfig(source, flows)])),
      extractions: Object.fromEntries(applications(false)),
      publishers: Object.fromEntries(applications(true)),
    });
    await this.#listWorkers(metadata);
  }

  async stop(): Promise<void> {
    await Promise.all(this.servers.map(({ server }) => server.stop()));
    await Promise.all([...this.workloads.values()].map((workload) => workload.stop()));
    for (const observer of this.observers.values()) observer.close();
    for (const { proxy } of this.proxies) proxy.close();
  }

  async #startMetadata(): Promise<Database> {
    const victim = { name: 'metadata', role: 'metadata', flows: this.flows } as const;
    const database = await this.#startDatabase('postgres', victim);
    const proxy = await this.#startProxy(victim, database.server.port);
    this.installation.env.TAILRACE_DATABASE_URL = proxy.route(database.server.url('postgres'));
    return database;
  }

  async #startSource(engine: Engine): Promise<void> {
    const flows = this.flows.filter(({ source }) => source === engine);
    const worker = flows.every(({ realTime }) => realTime) ? undefined : loggerOf(engine);
    const victim = { name: `${engine} source`, role: 'source', flows, worker } as const;
    const database = await this.#startDatabase(engine, victim);
    await runOnce(database, undefined, `CREATE DATABASE ${BANK_DATABASE}`);
    await runOnce(database, BANK_DATABASE, CREATE_TABLES);
    const proxy = await this.#startProxy(victim, database.server.port);
    this.#connections[engine] = { url: proxy.route(database.server.url(BANK_DATABASE)) };
    this.workloads.set(engine, new Workload(this.#banks.get(engine)!, database));
  }

  async #startTarget(kind: TargetKind): Promise<void> {
    const flows = this.flows.filter(({ target }) => target === kind);
    const add = (flow: Flow, url: string, observer: (bank: Bank) => Observer) => {
      this.#connections[flow.name] = { url };
      this.observers.set(flow, observer(this.#banks.get(flow.source)!));
    };
    if (kind === 'files') {
      const url = pathToFileURL(this.#filesFolder).href;
      for (const flow of flows) add(flow, url, () => new FilesObserver(join(this.#filesFolder, flow.name), this.disk));
    } else if (kind === 'kafka') {
      const url = await this.#startBroker(flows);
      for (const flow of flows) add(flow, url, (bank) => new KafkaObserver(bank, url, flow.name));
    } else {
      const database = await this.#startDatabase(kind, { name: `${kind} target`, role: 'target', flows });
      for (const flow of flows) {
        await runOnce(database, undefined, `CREATE DATABASE ${flow.name}`);
        // The load creates the other tables.
        await runOnce(database, flow.name, CREATE_ENTRIES);
        const victim = { name: `target of ${flow.name}`, role: 'target' as const, flows: [flow] };
        const proxy = await this.#startProxy(victim, database.server.port);
        const session = new Session(database, flow.name);
        add(flow, proxy.route(database.server.url(flow.name)), (bank) => new SqlObserver(bank, session));
      }
    }
  }

  /** Clients go wherever a broker says that it is, so it names the proxy. */
  async #startBroker(flows: Flow[]): Promise<string> {
    const victim = { name: 'broker', role: 'broker', flows } as const;
    const proxy = await this.#startProxy(victim);
    const address = `${loopback}:${proxy.port}`;
    const server = await startKafka({ settings: { 'advertised.listeners': `PLAINTEXT://${address}` } });
    this.servers.push({ ...victim, server });
    proxy.upstream = Number(new URL(server.url).port);
    return `kafka://${address}`;
  }

  async #startDatabase(engine: Engine, victim: Victim & { role: Role }): Promise<Database> {
    const database = await startDatabase[engine]();
    this.servers.push({ ...victim, server: database.server });
    return database;
  }

  async #startProxy(victim: Victim & { role: Role }, upstream?: number): Promise<Proxy> {
    const proxy = await Proxy.start(upstream);
    this.proxies.push({ ...victim, proxy });
    return proxy;
  }

  /** Also puts the victims in an order that timing has no part in, so that a seed picks the same ones. */
  async #listWorkers(metadata: Database): Promise<void> {
    const [groups] = await runOnce(metadata, undefined, 'SELECT name, "captureId" FROM tailrace."Group"');
    for (const { name, captureId } of groups as { name: Engine; captureId: string }[]) {
      const flows = this.flows.filter(({ source, realTime }) => source === name && !realTime);
      const folder = join(this.installation.home, 'logs', captureId);
      if (flows.length > 0)
        this.workers.push({ name: loggerOf(name), worker: loggerOf(name), kind: 'log', flows, folder });
    }
    for (const flow of this.flows) {
      const folder = flow.target === 'files' ? join(this.#filesFolder, flow.name) : undefined;
      this.workers.push({ name: flow.worker, kind: flow.target, flows: [flow], folder });
    }
    for (const victims of [this.servers, this.proxies, this.workers])
      victims.sort((a, b) => a.name.localeCompare(b.name));
  }

  get #filesFolder(): string {
    return join(this.installation.scratch.path, 'files');
  }
}
