import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS } from './faults';
import type { Fault, Scene } from './faults/fault';
import { LOAD_STEPS } from './faults/steps';
import { killAt } from './faults/workers';
import { Random } from './random';
import type { Results } from './results';
import { until } from './until';

export interface NemesisOptions {
  seed: number;
  /** How many must hit. */
  faults: number;
  kinds: string[];
  /** A fault keeps its place until its flows have recovered. */
  inFlight: number;
}

const LOAD_MS = 30_000;
/** How long a rare fault waits for its victims, while no other starts. A common one is simply dropped. */
const RARE = { weight: 15, waitMs: 20_000 };

/** Draws faults from the seed and strikes with several at once, though never with two at the same victim. */
export class Nemesis {
  readonly #busy = new Set<string>();
  readonly #inFlight = new Set<Promise<void>>();
  #striking = 0;

  constructor(
    readonly scene: Scene,
    readonly options: NemesisOptions,
    readonly results: Results,
  ) {}

  /** Call it before the Listener starts, since each flow loads only once. */
  strikeLoads(): void {
    const { scene, options } = this;
    if (!options.kinds.includes('failpoint')) return;
    for (const victim of scene.rig.workers.filter(({ kind }) => kind !== 'log').slice(0, options.faults)) {
      const step = new Random(options.seed, victim.name).pick(LOAD_STEPS);
      this.#start('failpoint', { victim, strike: () => killAt(scene, victim, step, LOAD_MS) });
    }
  }

  /** Ends once enough have hit, or the run is `over`, and then only after the last has been mended. */
  async run(over: () => boolean): Promise<void> {
    const { seed, faults, kinds, inFlight } = this.options;
    const urn = kinds.flatMap((kind) => Array<string>(FAULTS[kind]!.weight).fill(kind));
    for (let draws = 0; this.results.hits < faults && !over(); await sleep(25)) {
      if (this.#inFlight.size >= inFlight || this.results.hits + this.#striking >= faults) continue;
      const random = new Random(seed, 'fault', draws++);
      const kind = random.pick(urn);
      const fault = FAULTS[kind]!.draw(this.scene, random);
      const waitMs = FAULTS[kind]!.weight < RARE.weight ? RARE.waitMs : 0;
      if (fault && (await until(() => over() || this.#isOpen(fault), waitMs)) && !over()) this.#start(kind, fault);
    }
    await Promise.all(this.#inFlight);
  }

  #isOpen({ victim, needs = [] }: Fault): boolean {
    if ([victim.name, ...needs].some((name) => this.#busy.has(name))) return false;
    return victim.flows.some(({ worker }) => this.scene.host.canTakeMore(victim.worker ?? worker));
  }

  #start(kind: string, fault: Fault): void {
    const flight = this.#fly(kind, fault)
      .catch((error) => this.results.fail(error))
      .finally(() => this.#inFlight.delete(flight));
    this.#inFlight.add(flight);
  }

  async #fly(kind: string, fault: Fault): Promise<void> {
    const { victim, needs = [] } = fault;
    for (const name of [victim.name, ...needs]) this.#busy.add(name);
    this.#striking++;
    this.results.log({ event: 'strike', kind, victim: victim.name });
    const hit = await fault.strike().finally(() => {
      for (const name of [victim.name, ...needs]) this.#busy.delete(name);
      this.#striking--;
    });
    this.results.struck(kind, victim.name, hit);
    const mendedMs = Date.now();
    if (hit && (await this.scene.flowing(victim.flows, Infinity))) this.results.recovered(kind, Date.now() - mendedMs);
  }
}
