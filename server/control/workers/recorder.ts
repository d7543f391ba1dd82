import { noticeOf } from '@/server/changes/notice';
import { qualifiedName } from '@/server/changes/table';
import { storeLogFile, updateCdct } from '@/server/control/cdct';
import { DbNull, metadata, type Prisma, toJson } from '@/server/control/metadata';
import { WorkerLogWriter } from '@/server/control/metrics/worker-log';
import { markLogged, recordVersion, sameShape } from '@/server/control/registrations';
import { applyRetention } from '@/server/control/retention';
import { recordNotice } from '@/server/control/schema-changes/record';
import { recordTokens } from '@/server/control/tokens/record';
import type { Problem } from '@/server/errors';
import type { Report } from '@/server/pipeline/reports';
import type { ExtractSpec } from '@/server/pipeline/specs';
import type { WorkerState } from '@/server/schemas/activity';
import type { WorkerId } from './identity';
import type { Lease } from './lease';
import type { Order } from './orders';

const RETRY_MS = 1000;

/**
 * Stores what a worker reports. Writes wait in line while the metadata database is slow or away, and a newer report
 * of the same thing takes an older one's place.
 */
export class Recorder {
  readonly #waiting = new Map<string, () => Promise<unknown>>();
  readonly #log: WorkerLogWriter;
  #row: Prisma.WorkerUpdateManyMutationInput = {};
  #state?: WorkerState;
  #draining?: Promise<void>;
  #retry?: NodeJS.Timeout;

  constructor(
    readonly worker: WorkerId,
    readonly lease: Lease,
  ) {
    this.#log = new WorkerLogWriter(worker, (write) => this.#queue('log', write));
  }

  /** The last error stays on show until the worker is under way. */
  starting(revision: number, restarts: number): void {
    this.#log.starting();
    this.#updateRow({ revision, restarts, activity: DbNull, ...(restarts === 0 && { problem: DbNull }) }, 'starting');
  }

  adopted(revision: number): void {
    this.#updateRow({ revision });
  }

  /** The Listener leaves it stopped, until a person starts it again. */
  pause(): void {
    this.#updateRow({ paused: true });
  }

  ended(state: WorkerState, problem: Problem | undefined): void {
    this.#log.ended(state, problem);
    this.#updateRow({ problem: problem ? toJson(problem) : DbNull }, state);
  }

  /** Returns the listener for the reports of a process that runs `order`. */
  recording(order: Order): (report: Report) => void {
    const { name } = this.worker;
    const registrations = new Map(
      order.registrations.map((registration) => [qualifiedName(registration), registration]),
    );
    return (report) => {
      this.#log.report(report);
      switch (report.type) {
        case 'activity': {
          const { activity } = report;
          return this.#updateRow(
            { activity: toJson(activity), ...(activity.state !== 'starting' && { problem: DbNull }) },
            activity.state,
          );
        }
        case 'log-opened':
          this.#queue('logged', () => markLogged(name, order.registrations, report.end));
          return this.#queue('cdct', () => updateCdct(name));
        case 'log-file':
          this.#queue(`file ${report.entry.number}`, () => storeLogFile(name, report.entry));
          return report.entry.closedAtMs === undefined ? undefined : this.expireLogFiles();
        case 'shape': {
          const registration = registrations.get(qualifiedName(report.shape));
          const notice = noticeOf(report.shape);
          if (registration && notice)
            return this.#queue(`notice ${registration.id} ${notice.position}`, () =>
              recordNotice(name, registration.id, notice),
            );
          if (!registration || sameShape(registration.shape, report.shape)) return;
          registration.shape = report.shape;
          this.#log.reshaped(report.shape);
          const key = `shape ${registration.id} ${report.position}`;
          return this.#queue(key, async () =>
            recordVersion(await metadata(), registration.id, report.shape, report.position),
          );
        }
        case 'tokens':
          return this.#queue(`tokens ${report.moves[0]!.reason}`, () =>
            recordTokens(name, report, order.spec as ExtractSpec),
          );
      }
    };
  }

  readonly expireLogFiles = (): void => {
    if (this.worker.kind === 'logger') this.#queue('retention', () => applyRetention(this.worker.name));
  };

  /** Tries once more to store what is waiting. */
  async close(): Promise<void> {
    await this.#draining;
    await this.#drain();
    clearTimeout(this.#retry);
  }

  #updateRow(data: Prisma.WorkerUpdateManyMutationInput, state = this.#state): void {
    const row = (this.#row = {
      ...this.#row,
      ...data,
      ...(state !== this.#state && { state, stateChangeAt: new Date() }),
    });
    this.#state = state;
    this.#queue('row', async () => {
      await this.lease.update(row);
      if (this.#row === row) this.#row = {};
    });
  }

  #queue(key: string, write: () => Promise<unknown>): void {
    this.#waiting.set(key, write);
    if (!this.#retry) void this.#drain();
  }

  #drain(): Promise<void> {
    return (this.#draining ??= this.#writeAll().finally(() => (this.#draining = undefined)));
  }

  async #writeAll(): Promise<void> {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    const failed: [string, () => Promise<unknown>][] = [];
    for (const [key, write] of this.#waiting) {
      this.#waiting.delete(key);
      await this.lease.ifHeld(write).catch(() => failed.push([key, write]));
      // Newer writes join the map while it is walked, so a failing database must end the walk.
      if (failed.length > 2) break;
    }
    for (const [key, write] of failed) if (!this.#waiting.has(key)) this.#waiting.set(key, write);
    if (this.#waiting.size > 0) this.#retry = setTimeout(() => void this.#drain(), RETRY_MS).unref();
  }
}
