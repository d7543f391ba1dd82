/** A slower answer says too little about when the clock was read. */
const SLOWEST_READING_MS = 1000;

// Next bundles this module more than once.
const shared = globalThis as { tailraceLink?: { clockOffsetMs: number; localAddress?: string } };

/** What connecting to a PostgreSQL metadata database has told this process. */
export const link = (shared.tailraceLink ??= { clockOffsetMs: 0 });

/** The time by the metadata database's clock, so that leases hold between hosts whose clocks differ. */
export const sharedNow = () => Date.now() + link.clockOffsetMs;

export async function setClock(query: (sql: string) => Promise<unknown>): Promise<void> {
  const askedMs = Date.now();
  const rows = await query('SELECT (extract(epoch FROM clock_timestamp()) * 1000)::float8 AS ms');
  const tookMs = Date.now() - askedMs;
  if (tookMs < SLOWEST_READING_MS)
    link.clockOffsetMs = Math.round((rows as [{ ms: number }])[0].ms - askedMs - tookMs / 2);
}
