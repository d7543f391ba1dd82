import { type Actor, authorize } from '@/server/control/actor';
import { isDuplicate, metadata, type WorkerSample } from '@/server/control/metadata';
import type { WorkerId } from '@/server/control/workers/identity';

const HOUR = 3600;
const DAY = 24 * HOUR;

export const SAMPLE_SECONDS = 10;

/** Samples of each length are kept for so long, and then merged into the next. A worker has about 1,800 in all. */
const TIERS = [
  { seconds: SAMPLE_SECONDS, keptSeconds: HOUR },
  { seconds: 120, keptSeconds: DAY },
  { seconds: HOUR, keptSeconds: 30 * DAY },
] as const;

/** No step is shorter than the oldest samples in its range, or they would leave gaps between them. */
const RANGES = {
  '15m': { seconds: 900, stepSeconds: SAMPLE_SECONDS },
  '1h': { seconds: HOUR, stepSeconds: 20 },
  '6h': { seconds: 6 * HOUR, stepSeconds: 120 },
  '24h': { seconds: DAY, stepSeconds: 480 },
  '7d': { seconds: 7 * DAY, stepSeconds: HOUR },
  '30d': { seconds: 30 * DAY, stepSeconds: 4 * HOUR },
} as const;

export type MetricRange = keyof typeof RANGES;
export const METRIC_RANGES = Object.keys(RANGES) as [MetricRange, ...MetricRange[]];

/** Equal lengths, oldest first. Null where nothing was measured. The rate is a mean; the others are peaks. */
export interface MetricSeries {
  stepSeconds: number;
  atMs: number[];
  rowsPerSecond: (number | null)[];
  lagMs: (number | null)[];
  /** Source log held for this worker. Only for those that read the source's log. */
  retainedBytes: (number | null)[];
  /** The group's log files. Only for Loggers. */
  diskBytes: (number | null)[];
}

export async function workerSeries(
  actor: Actor,
  { kind, name }: WorkerId,
  range: MetricRange = '1h',
  nowMs = Date.now(),
): Promise<MetricSeries> {
  authorize(actor, 'viewer');
  const { seconds, stepSeconds } = RANGES[range];
  const stepMs = stepSeconds * 1000;
  // The span in progress has no sample yet.
  const lastMs = floorTo(nowMs - SAMPLE_SECONDS * 1000, stepSeconds);
  const count = seconds / stepSeconds;
  const atMs = Array.from({ length: count }, (_, at) => lastMs - (count - 1 - at) * stepMs);
  const { workerSample } = await metadata();
  const samples = await workerSample.findMany({ where: { kind, name, at: { gte: new Date(atMs[0]!) } } });
  const merged = new Map(merge(samples, stepSeconds).map((sample) => [sample.at.getTime(), sample]));
  const column = (key: Exclude<keyof MetricSeries, 'stepSeconds' | 'atMs'>) =>
    atMs.map((ms) => merged.get(ms)?.[key] ?? null);
  return {
    stepSeconds,
    atMs,
    rowsPerSecond: column('rowsPerSecond'),
    lagMs: column('lagMs'),
    retainedBytes: column('retainedBytes'),
    diskBytes: column('diskBytes'),
  };
}

/** The newest sample of each worker that has a recent one. */
export async function latestSamples(nowMs = Date.now()): Promise<WorkerSample[]> {
  const { workerSample } = await metadata();
  const recent = await workerSample.findMany({
    where: { seconds: SAMPLE_SECONDS, at: { gte: new Date(nowMs - 4 * SAMPLE_SECONDS * 1000) } },
    orderBy: { at: 'asc' },
  });
  return [...new Map(recent.map((sample) => [`${sample.kind} ${sample.name}`, sample])).values()];
}

/** As `storeSamples`, in one statement unless a key is taken. */
export async function addSamples(samples: WorkerSample[]): Promise<void> {
  if (samples.length === 0) return;
  await (await metadata()).workerSample.createMany({ data: samples }).catch((error: unknown) => {
    if (!isDuplicate(error)) throw error;
    return storeSamples(samples);
  });
}

/** Each replaces any that has its key, as after the clock was set back. */
export async function storeSamples(samples: WorkerSample[], replaced?: { seconds: number; at: { lt: Date } }) {
  if (samples.length === 0) return;
  const database = await metadata();
  const times = [...new Set(samples.map(({ at }) => at.getTime()))].map((ms) => new Date(ms));
  const sameKey = { seconds: samples[0]!.seconds, at: { in: times } };
  await database.$transaction([
    database.workerSample.deleteMany({ where: { OR: replaced ? [sameKey, replaced] : [sameKey] } }),
    database.workerSample.createMany({ data: samples }),
  ]);
}

export async function thinSamples(nowMs = Date.now()): Promise<void> {
  const { workerSample } = await metadata();
  for (const [at, { seconds, keptSeconds }] of TIERS.entries()) {
    const next = TIERS[at + 1];
    const where = { seconds, at: { lt: new Date(floorTo(nowMs - keptSeconds * 1000, next?.seconds ?? seconds)) } };
    if (next) await storeSamples(merge(await workerSample.findMany({ where }), next.seconds), where);
    else await workerSample.deleteMany({ where });
  }
}

export function floorTo(ms: number, seconds: number): number {
  return ms - (ms % (seconds * 1000));
}

function merge(samples: WorkerSample[], seconds: number): WorkerSample[] {
  const spans = new Map<string, WorkerSample[]>();
  for (const sample of samples) {
    const key = `${sample.kind} ${sample.name} ${floorTo(sample.at.getTime(), seconds)}`;
    if (spans.has(key)) spans.get(key)!.push(sample);
    else spans.set(key, [sample]);
  }
  return [...spans.values()].map((parts) => {
    const { kind, name, at } = parts[0]!;
    const sum = (of: (sample: WorkerSample) => number) => parts.reduce((total, sample) => total + of(sample), 0);
    const worst = (key: 'lagMs' | 'retainedBytes' | 'expiresInMs' | 'diskBytes', pick = Math.max) => {
      const values = parts.flatMap((sample) => sample[key] ?? []);
      return values.length > 0 ? pick(...values) : null;
    };
    return {
      kind,
      name,
      at: new Date(floorTo(at.getTime(), seconds)),
      seconds,
      rowsPerSecond: sum((sample) => sample.rowsPerSecond * sample.seconds) / sum((sample) => sample.seconds),
      lagMs: worst('lagMs'),
      retainedBytes: worst('retainedBytes'),
      expiresInMs: worst('expiresInMs', Math.min),
      diskBytes: worst('diskBytes'),
    };
  });
}
