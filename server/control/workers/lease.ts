import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { metadata, type Prisma, type Worker } from '@/server/control/metadata';
import { codeOf } from '@/server/errors';
import type { Notify } from '@/server/sources/source';

const RENEW_MS = 3000;
const EXPIRY_MS = 12_000;
export const POLL_MS = 100;

type Key = Pick<Worker, 'kind' | 'name'>;

export function isHeld({ holderId, holderHost, holderPid, heartbeatAt }: Worker): boolean {
  if (!holderId || Date.now() - heartbeatAt!.getTime() > EXPIRY_MS) return false;
  return holderHost !== hostname() || isRunning(holderPid!);
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // A killed process answers signals until its parent has noticed.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

export async function readWorker({ kind, name }: Key): Promise<Worker | null> {
  return (await metadata()).worker.findUnique({ where: { kind_name: { kind, name } } });
}

export async function ensureWorker({ kind, name }: Key): Promise<Worker> {
  const { worker } = await metadata();
  return (
    (await readWorker({ kind, name })) ??
    worker.upsert({ where: { kind_name: { kind, name } }, create: { kind, name, state: 'stopped' }, update: { name } })
  );
}

/** The right to run a worker. It only places work: the log's epoch and the target's fence keep a second writer out. */
export class Lease {
  readonly #lost = new AbortController();
  readonly #timer = setInterval(() => void this.update({}).catch(() => undefined), RENEW_MS).unref();

  private constructor(readonly where: Key & { holderId: string }) {}

  /** Undefined if a live process holds it. */
  static async claim({ kind, name }: Key): Promise<Lease | undefined> {
    const row = await ensureWorker({ kind, name });
    if (isHeld(row)) return undefined;
    const holderId = randomUUID();
    const { count } = await (
      await metadata()
    ).worker.updateMany({
      where: { kind, name, holderId: row.holderId },
      data: {
        holderId,
        holderHost: hostname(),
        holderPid: process.pid,
        heartbeatAt: new Date(),
        ...(row.state !== 'failed' && { state: 'stopped' }),
      },
    });
    return count === 1 ? new Lease({ kind, name, holderId }) : undefined;
  }

  /** Fires once another process has taken over, or the worker was removed. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  async update(data: Prisma.WorkerUpdateManyMutationInput): Promise<void> {
    const { count } = await (
      await metadata()
    ).worker.updateMany({ where: this.where, data: { ...data, heartbeatAt: new Date() } });
    if (count === 0) this.#lost.abort();
  }

  /** Runs `work`, then gives the lease back. */
  holding<Result>(work: () => Promise<Result>): Promise<Result> {
    return work().finally(() => this.release());
  }

  /** If the metadata cannot be reached, the lease expires by itself. */
  async release(): Promise<void> {
    clearInterval(this.#timer);
    await this.update({ holderId: null }).catch(() => undefined);
  }
}

/** Runs `work` while no other process runs work under the same name. */
export async function withLock<Result>(name: string, notify: Notify, work: () => Promise<Result>): Promise<Result> {
  let lease;
  while (!(lease = await Lease.claim({ kind: 'lock', name }))) {
    notify(`another change to the ${name} to finish`);
    await sleep(POLL_MS);
  }
  return lease.holding(work);
}
