import type { Position } from '@/server/changes/token';
import type { Activity } from '@/server/schemas/activity';
import type { Reporter } from './reports';

const REPORT_MS = 200;
/** After this long with nothing new it looks only this often, until it is woken. */
const REST_MS = 3000;
const RATE_WINDOW_MS = 2000;
/** A step that stops saying what it waits for has stopped waiting. */
const WAITING_SHOWN_MS = 2500;

type LoadProgress = NonNullable<Activity['load']>;

/** Keeps a worker's activity, and reports it when it has changed. */
export class Meter {
  /** While this says so, the target lacks something from before its position, so none is reported. */
  withhold?: () => boolean;
  readonly #report: Reporter;
  #timer = setInterval(() => this.#tick(), REPORT_MS).unref();
  #resting = false;
  #reportedAtMs = Date.now();
  #facts: Omit<Activity, 'rowsPerSecond' | 'lagMs' | 'waitingFor'> = { state: 'starting', rows: 0 };
  readonly #samples: [atMs: number, rows: number][] = [[Date.now(), 0]];
  /** The commit times of what has been read and is not durable yet, oldest first. */
  readonly #pending: [position: Position, timeMs: number][] = [];
  #lastLag = { atMs: 0, lagMs: 0 };
  #waiting = { atMs: 0, what: '' };
  #reported = '';
  #load?: { progress: LoadProgress; measured?: { atMs: number; rows: number }; endsAt?: Position };

  constructor(report: Reporter) {
    this.#report = report;
  }

  set(facts: Partial<Pick<Activity, 'state' | 'source' | 'position' | 'parkedRows'>>): void {
    Object.assign(this.#facts, facts);
    this.#wake();
  }

  readonly waitingFor = (what: string): void => {
    this.#waiting = { atMs: Date.now(), what };
    this.#wake();
  };

  addRows(rows: number): void {
    this.#facts.rows += rows;
    this.#wake();
  }

  startLoad(tables: string[]): void {
    this.#load = { progress: { tables, rows: 0, estimatedRows: 0 } };
  }

  /** `rows` were copied by an earlier run. */
  measureLoad(rows: number, estimatedRows: number): void {
    Object.assign(this.#load!.progress, { rows, estimatedRows });
    this.#load!.measured = { atMs: Date.now(), rows };
  }

  addLoaded(rows: number): void {
    this.#load!.progress.rows += rows;
    this.addRows(rows);
  }

  /** The loaded tables are whole once `position` is durable. */
  endLoadAt(position: Position): void {
    if (this.#load) this.#load.endsAt = position;
  }

  /** Lag grows from `timeMs` until `position` is durable. */
  read(position: Position, timeMs: number): void {
    this.#pending.push([position, timeMs]);
  }

  durable(position: Position): void {
    this.#facts.position = position;
    this.#wake();
    const left = this.#pending.findIndex(([pending]) => pending > position);
    const newest = this.#pending.splice(0, left < 0 ? Infinity : left).at(-1);
    if (newest) this.#lastLag = { atMs: Date.now(), lagMs: Date.now() - newest[1] };
  }

  flush(): void {
    const now = Date.now();
    const { rows } = this.#facts;
    this.#samples.push([now, rows]);
    while (now - this.#samples[1]![0] >= RATE_WINDOW_MS) this.#samples.shift();
    const [sinceMs, rowsThen] = this.#samples[0]!;
    const lastLagMs = now - this.#lastLag.atMs < RATE_WINDOW_MS ? this.#lastLag.lagMs : 0;
    const activity: Activity = {
      ...this.#facts,
      ...this.#loadFacts(now),
      ...(this.withhold?.() && { position: undefined }),
      rowsPerSecond: Math.ceil(((rows - rowsThen) * 1000) / Math.max(now - sinceMs, REPORT_MS)),
      lagMs: Math.max(0, this.#pending[0] ? now - this.#pending[0][1] : lastLagMs),
      waitingFor: now - this.#waiting.atMs < WAITING_SHOWN_MS ? this.#waiting.what : undefined,
    };
    const json = JSON.stringify(activity);
    if (json === this.#reported) return;
    this.#report({ type: 'activity', activity });
    [this.#reported, this.#reportedAtMs] = [json, now];
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#resting = false;
    this.flush();
  }

  #tick(): void {
    this.flush();
    this.#rest(Date.now() - this.#reportedAtMs >= REST_MS);
  }

  #wake(): void {
    if (!this.#resting) return;
    this.#rest(false);
    queueMicrotask(() => this.flush());
  }

  #rest(resting: boolean): void {
    if (resting === this.#resting) return;
    this.#resting = resting;
    clearInterval(this.#timer);
    this.#timer = setInterval(() => this.#tick(), resting ? REST_MS : REPORT_MS).unref();
  }

  /** While a table is loading, no position holds for all of them. */
  #loadFacts(now: number): Partial<Activity> | undefined {
    if (this.#load?.endsAt !== undefined && (this.#facts.position ?? '') >= this.#load.endsAt) this.#load = undefined;
    if (!this.#load) return undefined;
    const { progress, measured = { atMs: now, rows: 0 } } = this.#load;
    const [copied, left, tookMs] = [
      progress.rows - measured.rows,
      progress.estimatedRows - progress.rows,
      now - measured.atMs,
    ];
    const known = copied > 0 && left > 0 && tookMs >= RATE_WINDOW_MS && this.#load.endsAt === undefined;
    const leftMs = known ? Math.ceil((left * tookMs) / copied / 1000) * 1000 : undefined;
    return { state: 'loading', position: undefined, load: { ...progress, leftMs } };
  }
}
