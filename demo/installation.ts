import { type ChildProcess, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { cleanUpAfterDeath } from '@/demo/servers/lifetime';
import { createScratch, type Scratch } from '@/demo/servers/scratch';
import { root } from '@/scripts/paths';
import type { WorkerStatus } from '@/server/control/status';
import { type Environment, inheritedEnvironment } from './environment';

export type { Environment };

export interface Outcome {
  /** Null if it was killed. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** One run of the built CLI. Signals reach its own process only, as from `kill`. */
export class Invocation {
  readonly ended: Promise<Outcome>;
  readonly output = { stdout: '', stderr: '' };
  readonly #process: ChildProcess;

  constructor(args: string[], env: Environment) {
    // With TAILRACE_NODE_FLAGS=--cpu-prof, the CLI and its workers each leave a profile.
    const flags = process.env.TAILRACE_NODE_FLAGS?.split(' ') ?? [];
    const child = spawn(process.execPath, [...flags, join(root, 'bin', 'tailrace.js'), ...args], {
      env: env as NodeJS.ProcessEnv,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const release = cleanUpAfterDeath({ pid: child.pid!, signal: 'SIGKILL' });
    child.stdout.setEncoding('utf8').on('data', (text: string) => (this.output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (this.output.stderr += text));
    this.#process = child;
    this.ended = new Promise((resolve) => child.on('close', (code) => (release(), resolve({ code, ...this.output }))));
  }

  get pid(): number {
    return this.#process.pid!;
  }

  /** Its worker processes, by `logger NAME`, `extraction NAME` or `publisher NAME`. Needs Linux. */
  workers(): Map<string, number> {
    const named = childrenOf(this.pid).map(
      (pid) => [readProc(pid, 'cmdline').split('\0').slice(-3, -1).join(' '), pid] as const,
    );
    return new Map(named.filter(([name]) => /^(logger|extraction|publisher) /.test(name)));
  }

  /** Resolves once its workers are gone too, since they share its standard error. */
  stop(signal: NodeJS.Signals = 'SIGINT'): Promise<Outcome> {
    this.#process.kill(signal);
    return this.ended;
  }
}

/** A file under /proc/PID. Empty once the process is gone. */
export function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

export function childrenOf(pid: number): number[] {
  return readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number);
}

/** A home folder of its own, used through the CLI as a user would. For tests and benchmarks. */
export class Installation {
  readonly env: Environment;
  readonly home: string;
  readonly #invocations = new Set<Invocation>();

  private constructor(
    readonly scratch: Scratch,
    env: Environment,
  ) {
    this.home = join(scratch.path, 'home');
    this.env = { ...inheritedEnvironment(), TAILRACE_HOME: this.home, ...env };
  }

  static async create(env: Environment = {}): Promise<Installation> {
    return new Installation(await createScratch('home'), env);
  }

  spawn(args: string[], env: Environment = {}): Invocation {
    const invocation = new Invocation(args, { ...this.env, ...env });
    this.#invocations.add(invocation);
    void invocation.ended.then(() => this.#invocations.delete(invocation));
    return invocation;
  }

  /** Runs a command to its end, whatever its exit code. */
  attempt(...args: string[]): Promise<Outcome> {
    return this.spawn(args).ended;
  }

  /** Returns the standard output of a command that must succeed. */
  async run(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(...args);
    if (code !== 0) throw new Error(`tailrace ${args.join(' ')} exited with ${code}.\n${stderr}`);
    return stdout;
  }

  /** Writes a config, given as YAML or as data, and returns its path. */
  configFile(config: string | object): Promise<string> {
    return this.scratch.write('tailrace.yaml', typeof config === 'string' ? config : stringify(config));
  }

  async apply(config: string | object, ...flags: string[]): Promise<string> {
    return this.run('apply', '-f', await this.configFile(config), ...flags);
  }

  /** The Listener, without the console. */
  start(env: Environment = {}): Invocation {
    return this.spawn(['start', '--no-console'], env);
  }

  async wait(name: string, timeoutSeconds = 90): Promise<void> {
    await this.run('wait', name, '--timeout', String(timeoutSeconds));
  }

  async status(): Promise<WorkerStatus[]> {
    return (JSON.parse(await this.run('status', '--json')) as { workers: WorkerStatus[] }).workers;
  }

  async remove(): Promise<void> {
    await Promise.all([...this.#invocations].map((invocation) => invocation.stop('SIGKILL')));
    await this.scratch.remove();
  }
}
