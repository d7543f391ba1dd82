import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { table } from '@/cli/output';
import { messageOf } from '@/server/errors';
import { type Anomaly, type Checker, Violation } from './checker';
import type { Hit } from './faults/fault';
import { median, type Trend } from './soak';

type FindingKind = Anomaly | 'stopped' | 'died' | 'damaged' | 'growing' | 'stuck' | 'error';

export interface Finding {
  kind: FindingKind;
  where: string;
  message: string;
}

/** After one of these, the run can go on and still tell right from wrong. */
const SURVIVABLE: FindingKind[] = ['stopped', 'died', 'damaged', 'growing'];
const FILES = { events: 'events.jsonl', listener: 'listener.log', report: 'report.txt' };

/** What a run has done and found. It goes to the folder as it happens, so a run that is cut short still tells. */
export class Results {
  hits = 0;
  readonly findings: Finding[] = [];
  readonly checkers = new Map<string, Checker>();
  readonly kinds = new Map<string, { hits: number; misses: number; recoveryMs: number[] }>();
  readonly steps = new Map<string, number>();
  trends: Trend[] = [];
  /** The final audit has run. */
  complete = false;
  readonly #ruined = new AbortController();
  readonly #startedMs = Date.now();

  constructor(
    readonly folder: string,
    readonly title: string,
    readonly say: (message: string) => void,
  ) {
    mkdirSync(folder, { recursive: true });
    for (const name of Object.values(FILES)) writeFileSync(join(folder, name), '');
  }

  get ruined(): AbortSignal {
    return this.#ruined.signal;
  }

  get passed(): boolean {
    return this.complete && this.findings.length === 0;
  }

  log(event: object): void {
    appendFileSync(join(this.folder, FILES.events), `${JSON.stringify({ at: new Date(), ...event })}\n`);
  }

  logListener(text: string): void {
    appendFileSync(join(this.folder, FILES.listener), text);
  }

  struck(kind: string, victim: string, outcome: Hit | boolean): void {
    const hit = typeof outcome === 'object' ? outcome : {};
    const tally = this.kinds.get(kind) ?? { hits: 0, misses: 0, recoveryMs: [] };
    this.kinds.set(kind, tally);
    tally[outcome ? 'hits' : 'misses']++;
    if (outcome) this.hits++;
    if (hit.step) this.steps.set(hit.step, (this.steps.get(hit.step) ?? 0) + 1);
    this.log({ event: outcome ? 'hit' : 'miss', kind, victim, ...hit });
  }

  recovered(kind: string, afterMs: number): void {
    this.kinds.get(kind)!.recoveryMs.push(afterMs);
  }

  found(kind: FindingKind, where: string, message: string): void {
    this.findings.push({ kind, where, message });
    this.log({ event: 'finding', kind, where, message });
    this.say(`FOUND ${kind} in ${where}: ${message}`);
    if (!SURVIVABLE.includes(kind)) this.#ruined.abort();
  }

  fail(error: unknown, where = 'the run'): void {
    this.found(error instanceof Violation ? error.anomaly : 'error', where, messageOf(error));
  }

  get summary(): string {
    const verdict = this.passed ? 'PASSED' : this.findings.length > 0 ? 'FAILED' : 'UNFINISHED';
    const minutes = ((Date.now() - this.#startedMs) / 60_000).toFixed(1);
    return `${verdict}: ${this.hits} faults in ${minutes} minutes, ${this.findings.length} findings`;
  }

  /** Also stores it. */
  report(): string {
    const seconds = (ms: number) => (Number.isFinite(ms) ? `${(ms / 1000).toFixed(1)} s` : '');
    const section = (head: string[], rows: (string | number)[][]) =>
      rows.length > 0 ? [table([head, ...rows.map((row) => row.map(String)).sort()])] : [];
    const text = [
      this.title,
      ...section(
        ['FAULT', 'HIT', 'MISSED', 'MEDIAN RECOVERY', 'LONGEST'],
        [...this.kinds].map(([kind, { hits, misses, recoveryMs }]) => [
          ...[kind, hits, misses],
          ...[median(recoveryMs), Math.max(...recoveryMs)].map(seconds),
        ]),
      ),
      ...section(['FAILPOINT', 'HIT'], [...this.steps]),
      ...section(
        ['FLOW', 'UOWS', 'READS'],
        [...this.checkers].map(([name, { through, reads }]) => [name, through + 1, reads]),
      ),
      ...section(
        ['PROCESS', 'MEGABYTES', 'HANDLES', 'FLAT'],
        this.trends.map(({ process, megabytes, handles, flat }) => [
          process,
          megabytes.join(' to '),
          handles.join(' to '),
          flat ? 'yes' : 'NO',
        ]),
      ),
      ...this.findings.map(({ kind, where, message }) => `${kind} in ${where}: ${message}`),
      this.summary,
    ].join('\n\n');
    writeFileSync(join(this.folder, FILES.report), `${text}\n`);
    return text;
  }
}
