import { TailraceError } from '@/server/errors';

const TIME = /^(\d{4}-\d\d-\d\d)(?:[ T]+(\d\d:\d\d)(:\d\d)?(\.\d+)?\s*(Z|UTC|[+-]\d\d(?::\d\d)?)?)?$/i;

/** The first and last millisecond of a day, minute, second or instant. It is in UTC unless it has an offset. */
export function parseTime(text: string): { firstMs: number; lastMs: number } {
  const [, day, minute, second, fraction, zone = ''] = TIME.exec(text.trim()) ?? [];
  const offset = /^[+-]/.test(zone) ? `${zone}:00`.slice(0, 6) : 'Z';
  const firstMs = Date.parse(`${day}T${minute ?? '00:00'}${second ?? ':00'}${fraction ?? ''}${offset}`);
  // `Date.parse` takes 30 February for a day in March.
  if (!day || Number.isNaN(firstMs) || !new Date(day).toISOString().startsWith(day)) {
    throw new TailraceError(
      'bad-config',
      `“${text.slice(0, 40)}” is not a time.`,
      'Write it as 2027-01-31 14:05:00, in UTC.',
    );
  }
  return { firstMs, lastMs: firstMs - 1 + (fraction ? 1 : second ? 1000 : minute ? 60_000 : 86_400_000) };
}
