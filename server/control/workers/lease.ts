import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hostName } from '@/server/control/hosts/this-host';
import { metadata, type Prisma, type Worker } from '@/server/control/metadata';
import { sharedNow } from '@/server/control/metadata/link';
import { codeOf } from '@/server/errors';
import type { Notify } from '@/server/sources/source';
import { EXPIRY_MS, Heartbeat } from './heartbeat';

export const POLL_MS = 100;

type Key = Pick<Worker, 'kind' | 'name'>;
type Holding = Pick<Worker, 'holderId' | 'holderHost' | 'holderPid' | 'heartbeatAt'>;

const heartbeat = new Heartbeat();

/** False during and just after an outage of the metadata database, when silence says nothing of other hosts. */
export const isInTouch = () => heartbeat.steady;

export function isHeld(row: Holding): boolean {
  return row.holderId !== null && !hasExpired(row) && !hasEnded(row);
}

export function hasExpired({ heartbeatAt }: Holding): boolean {
  return sharedNow() - heartbeatAt!.getTime() > EXPIRY_MS;
}

/** After an outage every lease looks expired, so their holders get time to renew. */
export function isFree(row: Holding): boolean {
  return row.holderId === null || hasEnded(row) || (hasExpired(row) && heartbeat.steady);
}

/** Known only of a holder on this host. */
function hasEnded({ holderHost, holderPid }: Holding): boolean {
  if (holderHost !== hostName()) return false;
  try {
    process.kill(holderPid!, 0);
    // A killed process answers signals until its parent has noticed.
    return process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${holderPid}/stat`, 'utf8'));
  } catch (error) {
    return codeOf(error) !== 'EPERM';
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

  private constructor(readonly where: Key & { holderId: string }) {
    heartbeat.add(where.holderId, () => this.#lost.abort());
  }

  /** Undefined if a live process holds it. */
  static async claim({ kind, name }: Key): Promise<Lease | undefined> {
    const row = await ensureWorker({ kind, name });
    if (!isFree(row)) return undefined;
    const holderId = randomUUID();
    const { count } = await (
      await metadata()
    ).worker.updateMany({
      where: { kind, name, holderId: row.holderId, heartbeatAt: row.heartbeatAt },
      data: {
        holderId,
        holderHost: hostName(),
        holderPid: process.pid,
        heartbeatAt: new Date(sharedNow()),
        ...(row.state !== 'failed' && { state: 'stopped' }),
      },
    });
    return count === 1 ? new Lease({ kind, name, holderId }) : undefined;
  }

  /** Fires once another process has taken over, or the worker was removed. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Asks the database whether it is still held. */
  async verify(): Promise<boolean> {
    if ((await readWorker(this.where))?.holderId !== this.where.holderId) this.#lost.abort();
    return !this.lost.aborted;
  }

  /** Leaves `write` out if the lease is lost, which after a pause or an outage must first be asked. */
  async ifHeld(write: () => Promise<unknown>): Promise<void> {
    if (!this.lost.aborted && (heartbeat.steady || (await this.verify()))) await write();
  }

  async update(data: Prisma.WorkerUpdateManyMutationInput): Promise<void> {
    const { count } = await (
      await metadata()
    ).worker.updateMany({ where: this.where, data: { ...data, heartbeatAt: new Date(sharedNow()) } });
    if (count === 0) this.#lost.abort();
  }

  /** Runs `work`, then gives the lease back. */
  holding<Result>(work: () => Promise<Result>): Promise<Result> {
    return work().finally(() => this.release());
  }

  /** If the metadata cannot be reached, the lease expires by itself. */
  async release(): Promise<void> {
    heartbeat.remove(this.where.holderId);
    await this.update({ holderId: null }).catch(() => undefined);
  }
}

export const lockOf = (name: string): Key => ({ kind: 'lock', name });

/** Runs `work` while no other process runs work under the same name. */
export async function withLock<Result>(name: string, notify: Notify, work: () => Promise<Result>): Promise<Result> {
  let lease;
  while (!(lease = await Lease.claim(lockOf(name)))) {
    notify(`another change to the ${name} to finish`);
    await sleep(POLL_MS);
  }
  return lease.holding(work);
}
