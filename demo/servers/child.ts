import { spawn, type ChildProcess } from 'node:child_process';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cleanUpAfterDeath } from './lifetime';
import type { Account } from './unprivileged';

export interface ChildOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  account?: Account;
  /** Ends the program at once, with its own children. */
  killSignal?: NodeJS.Signals;
  /** Receives standard output and standard error as they come. */
  onOutput?: (text: string) => void;
}

const keptCharacters = 1 << 20;
const quotedCharacters = 4000;

/** A program in a process group of its own, which does not outlive this process. */
export class Child {
  /** Resolves with the exit code, or null if the program was killed or could not start. */
  readonly exited: Promise<number | null>;
  readonly #name: string;
  readonly #process: ChildProcess;
  readonly #killSignal: NodeJS.Signals;
  #output = '';
  #running = true;

  constructor(command: string, args: string[], options: ChildOptions = {}) {
    this.#name = basename(command);
    this.#killSignal = options.killSignal ?? 'SIGKILL';
    this.#process = spawn(command, args, {
      cwd: options.cwd,
      env: options.env as NodeJS.ProcessEnv | undefined,
      ...options.account,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const { pid, stdout, stderr } = this.#process;
    const release = pid === undefined ? undefined : cleanUpAfterDeath({ pid, signal: this.#killSignal });
    const record = (text: string) => {
      this.#output += text;
      if (this.#output.length > 2 * keptCharacters) this.#output = this.#output.slice(-keptCharacters);
      options.onOutput?.(text);
    };
    stdout?.setEncoding('utf8').on('data', record);
    stderr?.setEncoding('utf8').on('data', record);
    this.#process.on('error', (error) => record(`${error.message}\n`));
    this.exited = new Promise((resolve) => {
      this.#process.on('close', (code) => {
        this.#running = false;
        release?.();
        resolve(pid === undefined ? null : code);
      });
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get running(): boolean {
    return this.#running;
  }

  /** The last megabyte or so of standard output and standard error. */
  get output(): string {
    return this.#output;
  }

  /** An error that says `what` and quotes the end of the output. */
  failure(what: string): Error {
    return new Error(`${this.#name} ${what}.\n${this.#output.slice(-quotedCharacters)}`.trimEnd());
  }

  /** Polls `isReady`. If the program exits or time runs out first, ends it and throws. */
  async waitUntil(isReady: () => boolean | Promise<boolean>, timeoutMs = 60_000): Promise<void> {
    const deadline = Date.now() + timeoutMs;
    while (!(await isReady())) {
      if (!this.#running) throw this.failure('exited before it was ready');
      if (Date.now() > deadline) {
        await this.stop();
        throw this.failure(`was not ready after ${timeoutMs / 1000} s`);
      }
      await sleep(25);
    }
  }

  /** Sends `signal` and waits for the exit. After `graceMs` the whole group is killed, and the result is false. */
  async stop(signal = this.#killSignal, graceMs = 15_000): Promise<boolean> {
    let obeyed = true;
    const timer = setTimeout(() => {
      obeyed = false;
      this.#killGroup();
    }, graceMs);
    if (signal === 'SIGKILL') this.#killGroup();
    else this.#process.kill(signal);
    await this.exited;
    clearTimeout(timer);
    return obeyed;
  }

  #killGroup(): void {
    if (!this.#running || this.pid === undefined) return;
    try {
      process.kill(-this.pid, 'SIGKILL');
    } catch {
      // The group has just ended by itself.
    }
  }
}

/** Runs a program to its end and returns its output, or throws with it. */
export async function run(command: string, args: string[], options?: ChildOptions): Promise<string> {
  const child = new Child(command, args, options);
  if ((await child.exited) !== 0) throw child.failure('failed');
  return child.output;
}
