import { localActor } from '@/server/control/actor';
import { type KnownHost, readHosts } from '@/server/control/hosts/roster';
import { hasManyHosts, hostName, readDisk } from '@/server/control/hosts/this-host';
import { fromJson, metadata } from '@/server/control/metadata';
import { type Holder, retentionReport } from '@/server/control/retention';
import { type WorkerStatus, workerStatuses } from '@/server/control/status';
import { workerKey } from '@/server/control/workers/identity';
import { readWorker } from '@/server/control/workers/lease';
import type { Problem } from '@/server/errors';
import { logSettings } from '@/server/schemas/log-settings';
import type { StepRun } from '@/server/schemas/workflow';
import type { SourceHealth } from '@/server/sources/source';
import { SourceProbes } from './source-probes';

const GIGABYTE = 1e9;
/** Adding up a long CDCT takes a while, so it is done seldom enough to keep to this share of the time. */
const TIME_SHARE = 0.001;
const LONGEST_REST_MS = 120_000;

const logLimits = logSettings.pick({ retention: true, sourceLog: true });

export interface WorkerReading extends WorkerStatus {
  group: string;
  problem?: Problem;
  /** Since when this process has seen it neither loading nor running. */
  downSinceMs?: number;
  /** Changes and loaded rows since the reading before. */
  newRows: number;
  /** For a worker that reads the source's log. */
  source?: SourceHealth | 'unknown';
  sourceBudgetBytes: number;
  /** The user would rather lose this reader than have the source pass the budget. */
  expendable: boolean;
  /** For a Logger: its files. */
  diskBytes?: number;
  /** For an application whose unread files retention may delete. `sizeShare` is their part of the size limit. */
  unread?: { expiresInMs?: number; sizeShare: number };
}

export interface WorkflowReading {
  name: string;
  /** The latest run that succeeded or failed. */
  lastEnded?: { id: number; steps: StepRun[]; failed: boolean; durationMs: number };
  lastSuccessAt?: Date;
  nextRunAt?: Date;
}

export interface Readings {
  nowMs: number;
  workers: WorkerReading[];
  workflows: WorkflowReading[];
  /** This host's. */
  disk: { freeBytes: number; totalBytes: number };
  otherHosts: KnownHost[];
}

/** Reads the state of the whole installation, again and again. */
export class Gauges {
  readonly probes = new SourceProbes();
  #before = new Map<string, WorkerReading>();
  readonly #costly = new Map<string, { dueMs: number; value: unknown }>();

  async read(nowMs = Date.now()): Promise<Readings> {
    const { group } = await metadata();
    const members = new Map<string, WorkerStatus[]>();
    let ofGroup: WorkerStatus[] = [];
    for (const status of await workerStatuses(localActor())) {
      if (status.kind === 'logger') members.set(status.name, (ofGroup = []));
      ofGroup.push(status);
    }
    const groups = await group.findMany({ select: { name: true, config: true, offloadedThrough: true } });
    const logBytes = await this.#logBytes(nowMs);
    const workers: WorkerReading[] = [];
    for (const { name, config, offloadedThrough } of groups) {
      const { retention, sourceLog } = logLimits.parse(config);
      const holders = retention.unread === 'delete' ? await this.#holdersOf(name, nowMs) : [];
      const diskBytes =
        offloadedThrough > 0 ? await this.#bytesAfter(name, offloadedThrough, nowMs) : logBytes.get(name);
      for (const status of members.get(name) ?? []) {
        const isLogger = status.kind === 'logger';
        const holder = isLogger ? undefined : holders.find(({ application }) => application === status.name);
        const readsSource = isLogger || status.mode === 'real-time';
        workers.push({
          ...status,
          group: name,
          ...this.#progress(status, nowMs),
          problem: status.error ? fromJson<Problem>((await readWorker(status))?.problem ?? null) : undefined,
          source: readsSource ? this.probes.healthOf(status, name, nowMs) : undefined,
          sourceBudgetBytes: sourceLog.gigabytes * GIGABYTE,
          expendable: sourceLog.whenReached === 'give-up',
          diskBytes: isLogger ? (diskBytes ?? 0) : undefined,
          unread: holder && {
            expiresInMs: holder.dropsInMs,
            sizeShare:
              holder.dropsInBytes === undefined ? 0 : 1 - holder.dropsInBytes / (retention.gigabytes! * GIGABYTE),
          },
        });
      }
    }
    this.#before = new Map(workers.map((worker) => [workerKey(worker), worker]));
    const otherHosts = hasManyHosts() ? await readHosts(hostName()) : [];
    return { nowMs, workers, workflows: await readWorkflows(), disk: await readDisk(), otherHosts };
  }

  #progress(status: WorkerStatus, nowMs: number): Pick<WorkerReading, 'downSinceMs' | 'newRows'> {
    const before = this.#before.get(workerKey(status));
    const isUp = ({ state }: WorkerStatus) => state === 'running' || state === 'loading';
    const [rows, rowsBefore] = [status.activity?.rows ?? 0, before?.activity?.rows ?? 0];
    // Each process counts from 0, and a short batch run may come and go between two readings.
    const ranAgain =
      before && !isUp(before) && (isUp(status) || status.activity?.position !== before.activity?.position);
    return {
      downSinceMs: isUp(status) ? undefined : (before?.downSinceMs ?? nowMs),
      newRows: !before ? 0 : ranAgain || rows < rowsBefore ? rows : rows - rowsBefore,
    };
  }

  #logBytes(nowMs: number): Promise<Map<string, number>> {
    return this.#sparingly('bytes', nowMs, async () => {
      const sums = await (await metadata()).logFile.groupBy({ by: ['groupName'], _sum: { bytes: true } });
      return new Map(sums.map(({ groupName, _sum }) => [groupName, Number(_sum.bytes)]));
    });
  }

  #bytesAfter(groupName: string, number: number, nowMs: number): Promise<number> {
    return this.#sparingly(`bytes ${groupName}`, nowMs, async () => {
      const where = { groupName, number: { gt: number } };
      return Number((await (await metadata()).logFile.aggregate({ where, _sum: { bytes: true } }))._sum.bytes);
    });
  }

  #holdersOf(group: string, nowMs: number): Promise<Holder[]> {
    return this.#sparingly(`holders ${group}`, nowMs, async () => (await retentionReport(group)).holders);
  }

  async #sparingly<Value>(key: string, nowMs: number, read: () => Promise<Value>): Promise<Value> {
    const known = this.#costly.get(key);
    if (known && nowMs < known.dueMs) return known.value as Value;
    const startedMs = performance.now();
    const value = await read();
    const restMs = Math.min((performance.now() - startedMs) / TIME_SHARE, LONGEST_REST_MS);
    this.#costly.set(key, { dueMs: nowMs + restMs, value });
    return value;
  }
}

export async function readWorkflows(): Promise<WorkflowReading[]> {
  const { workflow, workflowRun } = await metadata();
  const readings: WorkflowReading[] = [];
  for (const { name, nextRunAt } of await workflow.findMany({ select: { name: true, nextRunAt: true } })) {
    const latest = (...states: string[]) =>
      workflowRun.findFirst({ where: { workflowName: name, state: { in: states } }, orderBy: { id: 'desc' } });
    const ended = await latest('succeeded', 'failed');
    const success = ended?.state === 'failed' ? await latest('succeeded') : ended;
    readings.push({
      name,
      nextRunAt: nextRunAt ?? undefined,
      lastSuccessAt: success?.endedAt ?? undefined,
      lastEnded: ended
        ? {
            id: ended.id,
            steps: fromJson<StepRun[]>(ended.steps),
            failed: ended.state === 'failed',
            durationMs: ended.endedAt!.getTime() - ended.startedAt!.getTime(),
          }
        : undefined,
    });
  }
  return readings;
}
