import { metadata } from '@/server/control/metadata';
import { sharedNow } from '@/server/control/metadata/link';

export const RENEW_MS = 2500;
export const EXPIRY_MS = 9000;
/** A longer wait between two renewals means that the database, or this process, was away. */
const GAP_MS = 2.5 * RENEW_MS;

/** Renews all of this process's leases with one statement. */
export class Heartbeat {
  /** By holder id, what to call if it is lost. */
  readonly #leases = new Map<string, () => void>();
  #timer?: NodeJS.Timeout;
  #renewedMs = 0;
  #doubtUntilMs = 0;

  /** Renewals have been getting through for long enough that any live host's would have too. */
  get steady(): boolean {
    const now = Date.now();
    return this.#leases.size === 0 || (now - this.#renewedMs < GAP_MS && now >= this.#doubtUntilMs);
  }

  add(holderId: string, onLost: () => void): void {
    if (this.#leases.size === 0) {
      this.#renewedMs = Date.now();
      this.#timer = setInterval(() => void this.#renew().catch(() => undefined), RENEW_MS).unref();
    }
    this.#leases.set(holderId, onLost);
  }

  remove(holderId: string): void {
    this.#leases.delete(holderId);
    if (this.#leases.size === 0) clearInterval(this.#timer);
  }

  async #renew(): Promise<void> {
    const startedMs = Date.now();
    const ids = [...this.#leases.keys()];
    const where = { holderId: { in: ids } };
    const { worker } = await metadata();
    const { count } = await worker.updateMany({ where, data: { heartbeatAt: new Date(sharedNow()) } });
    if (Date.now() - this.#renewedMs >= GAP_MS) this.#doubtUntilMs = Date.now() + GAP_MS;
    this.#renewedMs = Math.max(this.#renewedMs, startedMs);
    if (count === ids.length) return;
    const kept = new Set((await worker.findMany({ where, select: { holderId: true } })).map((row) => row.holderId));
    for (const id of ids) if (!kept.has(id)) this.#leases.get(id)?.();
  }
}
