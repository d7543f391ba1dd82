import { type Installation, type Invocation, readProc } from '@/demo/installation';
import { until } from './until';

/** A supervisor doubles its delay for a worker that keeps dying younger than 10 s. */
const STEADY_MS = 10_500;
const MOST_EARLY_DEATHS = 2;
const WATCH_MS = 200;

/** The fields of /proc/PID/stat from the third on. */
export function statOf(pid: number): string[] {
  return readProc(pid, 'stat')
    .replace(/^.*\) /, '')
    .split(' ');
}

/** A process of this run. Its start time tells it from a later one with the same id. */
export class Process {
  readonly #startTime: string | undefined;

  constructor(readonly pid: number) {
    this.#startTime = statOf(pid)[19];
  }

  get alive(): boolean {
    return this.#state !== undefined;
  }

  /** Returns false if it was gone. */
  signal(signal: NodeJS.Signals): boolean {
    try {
      return this.alive && process.kill(this.pid, signal);
    } catch {
      return false;
    }
  }

  async kill(): Promise<boolean> {
    return this.signal('SIGKILL') && until(() => !this.alive, 10_000, 5);
  }

  async freeze(): Promise<boolean> {
    if (this.signal('SIGSTOP')) await until(() => this.#state === 'T' || !this.alive, 10_000, 5);
    return this.alive;
  }

  get #state(): string | undefined {
    const stat = statOf(this.pid);
    return this.#startTime && stat[19] === this.#startTime && stat[0] !== 'Z' ? stat[0] : undefined;
  }
}

export class Listener extends Process {
  /** The run has ended it, or is about to. */
  doomed = false;

  constructor(readonly invocation: Invocation) {
    super(invocation.pid);
  }

  workers(): Map<string, Process> {
    return new Map([...this.invocation.workers()].map(([name, pid]) => [name, new Process(pid)]));
  }
}

/** The Listener and its workers. As a service manager would, it starts a Listener again that has died by itself. */
export class Host {
  listener!: Listener;
  readonly #listeners = new Set<Listener>();
  readonly #lives = new Map<string, { pid: number; sinceMs: number; seenMs: number; earlyDeaths: number }>();
  #timer?: NodeJS.Timeout;

  constructor(
    readonly installation: Installation,
    readonly events: { onOutput(text: string): void; onDeath(): void },
  ) {}

  /** Any earlier Listener stays as it is. */
  startListener(): void {
    this.#listeners.add((this.listener = new Listener(this.installation.start())));
    this.#lives.clear();
    this.#timer ??= setInterval(() => this.#watch(), WATCH_MS);
  }

  worker(name: string): Process | undefined {
    return this.listener.workers().get(name);
  }

  /** False for a worker that is down, or that would stay down for long if it died again now. */
  canTakeMore(name: string): boolean {
    const life = this.#lives.get(name);
    if (!life || Date.now() - life.seenMs > 2 * WATCH_MS) return false;
    return life.earlyDeaths < MOST_EARLY_DEATHS || Date.now() - life.sinceMs > STEADY_MS;
  }

  /** Ends it in order, or else by force. Returns whether it went in order. */
  async stopListener(listener = this.listener): Promise<boolean> {
    listener.doomed = true;
    listener.signal('SIGTERM');
    return (await until(() => !listener.alive, 30_000)) || !(await listener.kill());
  }

  close(): void {
    clearInterval(this.#timer);
    for (const listener of this.#listeners) {
      for (const each of [...listener.workers().values(), listener]) each.signal('SIGKILL');
    }
    this.#passOutput();
  }

  #watch(): void {
    this.#passOutput();
    if (!this.listener.alive && !this.listener.doomed) {
      this.events.onDeath();
      this.startListener();
    }
    const now = Date.now();
    for (const [name, pid] of this.listener.invocation.workers()) {
      const last = this.#lives.get(name);
      const earlyDeaths = last && last.seenMs - last.sinceMs < STEADY_MS ? last.earlyDeaths + 1 : 0;
      this.#lives.set(
        name,
        last?.pid === pid ? { ...last, seenMs: now } : { pid, sinceMs: now, seenMs: now, earlyDeaths },
      );
    }
  }

  #passOutput(): void {
    for (const { pid, invocation } of this.#listeners) {
      if (invocation.output.stderr) this.events.onOutput(invocation.output.stderr.replace(/^(?=.)/gm, `[${pid}] `));
      invocation.output.stderr = '';
    }
  }
}
