import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@/server/errors';
import { Checker, Violation } from './checker';
import { Session } from './databases';
import type { Flow } from './flows';
import { SqlObserver } from './observers/sql';
import type { Results } from './results';
import type { Rig } from './rig';
import { until } from './until';
import { BANK_DATABASE } from './workload';

const READ_MS = 200;
/** After this long without progress, `tailrace status` is asked whether a worker has given up. */
const QUIET_MS = 20_000;
/** Well over the longest back-off and the longest timeout. */
const STUCK_MS = 180_000;

interface Watched {
  checker: Checker;
  movedMs: number;
  lastError?: string;
}

/** Reads every target all the time, and notices a flow that is wrong or no longer moves. */
export class Watch {
  readonly #flows = new Map<Flow, Watched>();
  #loops: Promise<void>[] = [];
  #stopped = false;

  constructor(
    readonly rig: Rig,
    readonly results: Results,
  ) {
    for (const flow of rig.flows) {
      const checker = new Checker(rig.workloads.get(flow.source)!.bank);
      this.#flows.set(flow, { checker, movedMs: Date.now() });
      results.checkers.set(flow.name, checker);
    }
  }

  start(): void {
    this.#loops = [...this.rig.flows.map((flow) => this.#follow(flow)), this.#lookAfterWorkers()];
  }

  /** Whether the flows deliver `more` UOWs than their sources have now, before the time is up or the run has failed. */
  readonly flowing = async (flows: Flow[], timeoutMs: number, more = 1): Promise<boolean> => {
    const goals = flows.map((flow) => [this.#flows.get(flow)!.checker, this.#lastUow(flow) + more] as const);
    const reached = () => goals.every(([checker, goal]) => checker.through >= goal);
    await until(() => reached() || this.results.ruined.aborted, timeoutMs, 50);
    return reached();
  };

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(this.#loops);
  }

  /** With everything at rest: each source against its bank, each target from its start, and each log's checksums. */
  async audit(): Promise<void> {
    const { rig, results } = this;
    for (const [engine, { bank, database, committed }] of rig.workloads) {
      const source = new SqlObserver(bank, new Session(database, BANK_DATABASE), true);
      await source.audit(committed).catch((error) => results.fail(error, `${engine} source`));
      source.close();
      const { code, stdout, stderr } = await rig.installation.attempt('cdct', 'check', engine);
      if (code !== 0) results.found('damaged', `${engine} log`, `${stdout}${stderr}`.trim());
    }
    for (const [flow, { checker }] of this.#flows) {
      await rig.observers
        .get(flow)!
        .audit(this.#lastUow(flow), checker)
        .catch((error) => results.fail(error, flow.name));
    }
  }

  #lastUow({ source }: Flow): number {
    return this.rig.workloads.get(source)!.committed;
  }

  async #follow(flow: Flow): Promise<void> {
    const watched = this.#flows.get(flow)!;
    for (; !this.#stopped; await sleep(READ_MS)) {
      const before = watched.checker.through;
      try {
        await this.rig.observers.get(flow)!.read(watched.checker);
        watched.lastError = undefined;
      } catch (error) {
        if (error instanceof Violation) return this.results.fail(error, flow.name);
        watched.lastError = messageOf(error);
      }
      if (watched.checker.through > before) watched.movedMs = Date.now();
    }
  }

  /** No fault here should need a person. One that does is a finding, and the run plays that person once. */
  async #lookAfterWorkers(): Promise<void> {
    const { rig, results } = this;
    while (!(await until(() => this.#stopped, QUIET_MS / 4, 100))) {
      const quiet = [...this.#flows].filter(([, { movedMs }]) => Date.now() - movedMs > QUIET_MS);
      if (quiet.length === 0) continue;
      const workers = await rig.installation.status().catch(() => []);
      for (const { kind, name, error } of workers.filter(({ state }) => state === 'failed')) {
        const again = results.findings.some(({ message }) => message === error);
        results.found(again ? 'stuck' : 'stopped', `${kind} ${name}`, error ?? '');
        await rig.installation.attempt('restart', name);
      }
      for (const [flow, { checker, movedMs, lastError }] of quiet) {
        if (Date.now() - movedMs < STUCK_MS) continue;
        const { state, error } = workers.find(({ name }) => name === flow.name) ?? {};
        const clues = { state, error, reader: lastError, workload: rig.workloads.get(flow.source)!.lastError };
        results.found(
          'stuck',
          flow.name,
          `It stays at UOW ${checker.through} of ${this.#lastUow(flow)}: ${JSON.stringify(clues)}`,
        );
      }
    }
  }
}
