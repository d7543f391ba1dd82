const MINUTE = 60_000;
const TIME_STEPS = [
  ...[1, 2, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 15, 30, 60, 120, 240, 360, 720, 1440, 2880, 10_080].map((minutes) => minutes * MINUTE),
];

/** The least of 1, 2, 4, 6 or 8 times a power of ten that is not below `peak`, so that its half is round too. */
export function roundCeiling(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(2, peak)));
  return [1, 2, 4, 6, 8, 10].map((factor) => factor * power).find((ceiling) => ceiling >= Math.max(2, peak))!;
}

/** Up to `most` round times in a span, each with its UTC label and its place from 0 to 1. */
export function timeTicks(fromMs: number, toMs: number, most: number): { label: string; at: number }[] {
  const span = toMs - fromMs;
  const longest = TIME_STEPS.at(-1)!;
  const step = TIME_STEPS.find((ms) => span / ms <= most) ?? Math.ceil(span / most / longest) * longest;
  const ticks = [];
  for (let ms = Math.ceil(fromMs / step) * step; ms <= toMs; ms += step) {
    const iso = new Date(ms).toISOString();
    const label = iso.includes('T00:00:00') ? iso.slice(5, 10) : iso.slice(11, step < MINUTE ? 19 : 16);
    ticks.push({ label, at: (ms - fromMs) / span });
  }
  return ticks;
}
