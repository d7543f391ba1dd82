import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { metadata } from '@/server/control/metadata';
import { type Cursor, type Slice, sliceOf } from '@/server/control/views/paging';
import type { WorkerId } from '@/server/control/workers/identity';
import type { Problem } from '@/server/errors';
import type { Report } from '@/server/pipeline/reports';
import type { Activity, WorkerState } from '@/server/schemas/activity';
import { problemFor } from './row-free';

export const KEPT_LINES = 1000;
const MAX_LINE_LENGTH = 4000;

export type LogLevel = 'info' | 'warning' | 'error';

export interface LogLine {
  id: number;
  at: string;
  level: LogLevel;
  message: string;
  fix: string | null;
}

/** Newest first. */
export async function workerLog(actor: Actor, { kind, name }: WorkerId, cursor: Cursor = {}): Promise<Slice<LogLine>> {
  authorize(actor, 'viewer');
  const { workerLogLine } = await metadata();
  const slice = await sliceOf(
    cursor,
    (id, order, take) => workerLogLine.findMany({ where: { kind, name, id }, orderBy: { id: order }, take }),
    ({ id }) => id,
  );
  const items = slice.items.map((line) => {
    const { id, at, level, message, fix } = problemFor(actor, line);
    return { id, at: at.toISOString(), level: level as LogLevel, message, fix };
  });
  return { ...slice, items };
}

type Entry = { message: string; fix?: string; code?: string };

/** Turns what a worker reports into lines for a person. `queue` runs the write when the metadata database can. */
export class WorkerLogWriter {
  #waiting: (Entry & WorkerId & { at: Date; level: LogLevel })[] = [];
  /** What the last activity said, so that each thing is logged once. */
  #said = new Set<string>();

  constructor(
    readonly worker: WorkerId,
    readonly queue: (write: () => Promise<void>) => void,
  ) {}

  starting(): void {
    this.#said.clear();
    this.#add('info', { message: 'Starting.' });
  }

  ended(state: WorkerState, problem: Problem | undefined): void {
    if (problem) this.#add(state === 'failed' ? 'error' : 'warning', problem);
    else this.#add('info', { message: 'Stopped.' });
  }

  report(report: Report): void {
    if (report.type === 'activity') return this.#activity(report.activity);
    if (report.type === 'log-file' && report.entry.closedAtMs !== undefined) {
      this.#add('info', { message: `Closed file ${report.entry.number}. Changes in it: ${report.entry.changes}.` });
    } else if (report.type === 'tokens') {
      const loaded = report.moves.flatMap(({ reason, table }) => (reason === 'load' && table ? table : []));
      if (loaded.length > 0) this.#add('info', { message: `Loaded ${loaded.join(', ')}.` });
    }
  }

  reshaped(table: { schema: string; name: string }): void {
    this.#add('info', { message: `The columns of ${qualifiedName(table)} have changed.` });
  }

  #activity({ state, waitingFor, source }: Activity): void {
    const entries: [LogLevel, Entry][] = (source?.warnings ?? []).map((warning) => ['warning', warning]);
    if (state !== 'starting') entries.unshift(['info', { message: state === 'loading' ? 'Loading.' : 'Running.' }]);
    if (waitingFor) entries.push(['info', { message: `Waiting for ${waitingFor}.` }]);
    // A figure that moves does not make a line new.
    const gist = ({ message }: Entry) => message.replace(/\b\d+\b/g, '');
    for (const [level, entry] of entries) if (!this.#said.has(gist(entry))) this.#add(level, entry);
    this.#said = new Set(entries.map(([, entry]) => gist(entry)));
  }

  #add(level: LogLevel, { message, fix, code }: Entry): void {
    const { kind, name } = this.worker;
    // PostgreSQL's text cannot hold NUL.
    const fit = (text: string) => text.slice(0, MAX_LINE_LENGTH).replaceAll('\0', '\uFFFD');
    this.#waiting.push({ kind, name, at: new Date(), level, message: fit(message), fix: fix && fit(fix), code });
    if (this.#waiting.length > KEPT_LINES) this.#waiting.shift();
    this.queue(() => this.#write());
  }

  async #write(): Promise<void> {
    const { kind, name } = this.worker;
    const { workerLogLine } = await metadata();
    const data = [...this.#waiting];
    if (data.length > 0) await workerLogLine.createMany({ data });
    const stored = new Set(data);
    this.#waiting = this.#waiting.filter((line) => !stored.has(line));
    const surplus = await workerLogLine.findFirst({ where: { kind, name }, orderBy: { id: 'desc' }, skip: KEPT_LINES });
    if (surplus) await workerLogLine.deleteMany({ where: { kind, name, id: { lte: surplus.id } } });
  }
}
