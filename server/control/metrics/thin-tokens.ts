import { metadata } from '@/server/control/metadata';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
/** Within SQLite's limit on parameters, and short enough not to hold other writers up. */
const BATCH = 900;

/** Past each age, one automatic entry is kept per span: the last. That leaves under 4,000 for a busy application. */
const TIERS = [
  { ageMs: 365 * DAY_MS, spanMs: Infinity },
  { ageMs: 30 * DAY_MS, spanMs: DAY_MS },
  { ageMs: DAY_MS, spanMs: HOUR_MS },
  { ageMs: HOUR_MS, spanMs: MINUTE_MS },
];

/**
 * Never removes an entry that a person made. The last entry of a span stays, and so does the newest of every table and
 * application.
 */
export async function thinTokenHistory(nowMs = Date.now(), stop?: AbortSignal): Promise<void> {
  const { application, tokenHistory } = await metadata();
  for (const { name: applicationName } of await application.findMany({ select: { name: true } })) {
    const latest = new Map<string | null, { id: number; span: string }>();
    for (let after: number | undefined = 0; after !== undefined && !stop?.aborted;) {
      const entries: { id: number; tableName: string | null; at: Date }[] = await tokenHistory.findMany({
        where: { applicationName, id: { gt: after }, actor: null, at: { lt: new Date(nowMs - HOUR_MS) } },
        select: { id: true, tableName: true, at: true },
        orderBy: { id: 'asc' },
        take: BATCH,
      });
      const superseded = entries.flatMap(({ id, tableName, at }) => {
        const [before, span] = [latest.get(tableName), spanOf(at.getTime(), nowMs)];
        latest.set(tableName, { id, span });
        return before?.span === span ? before.id : [];
      });
      if (superseded.length > 0) await tokenHistory.deleteMany({ where: { id: { in: superseded } } });
      after = entries.length === BATCH ? entries.at(-1)!.id : undefined;
    }
  }
}

function spanOf(atMs: number, nowMs: number): string {
  const { spanMs } = TIERS.find(({ ageMs }) => nowMs - atMs >= ageMs)!;
  return `${spanMs} ${Math.floor(atMs / spanMs)}`;
}
