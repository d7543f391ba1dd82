/* Dates and timestamps stay in their canonical text. One without a zone is taken as UTC. */

const TYPED =
  /^(\d{4})-(\d\d)-(\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?) ?(?:Z|([+-])(\d\d)(?::?(\d\d))?)?$/i;
const CANONICAL = /^(\d+)(-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d+))?(?:\+00)?)?( BC)?$/;
const YEAR_DIGITS = 7;

/** A date or a time as people type it, as a canonical timestamp without a zone. */
export function parseMoment(text: string): string | undefined {
  const match = TYPED.exec(text.length === 10 ? `${text} 00:00` : text);
  if (!match) return undefined;
  const [, year, month, day, hour, minute, second = '00', fraction = '', sign, hours = '0', minutes = '0'] = match;
  const local = `${year}-${month}-${day}T${hour}:${minute}:${second}`;
  // Whole seconds only, which a Date holds exactly.
  const ms = Date.parse(`${local}Z`);
  if (Number.isNaN(ms) || !new Date(ms).toISOString().startsWith(local) || Number(hours) > 15) return undefined;
  const utc = new Date(ms - (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes))).toISOString();
  if (!/^(?!0000)\d{4}-/.test(utc)) return undefined;
  return `${utc.slice(0, 10)} ${utc.slice(11, 19)}${`.${fraction}`.replace(/\.?0*$/, '')}`;
}

/** Undefined for `infinity` and `-infinity`. */
export function splitMoment(text: string) {
  const match = CANONICAL.exec(text);
  if (!match) return undefined;
  const [, year, monthAndDay, time = '00:00:00', fraction = '', era = ''] = match;
  return { year: year!, monthAndDay: monthAndDay!, time, fraction, era };
}

/** Digits of the fraction beyond `precision` are cut, so that the day never changes. */
export function asTimestamp(text: string, precision: number, zone?: boolean): string {
  const parts = splitMoment(text);
  if (!parts) return text;
  const fraction = `.${parts.fraction.slice(0, precision)}`.replace(/\.?0*$/, '');
  return `${parts.year}${parts.monthAndDay} ${parts.time}${fraction}${zone ? '+00' : ''}${parts.era}`;
}

export function asDate(text: string): string {
  const parts = splitMoment(text);
  return parts ? parts.year + parts.monthAndDay + parts.era : text;
}

/** Text that sorts as time does, among values of one type. For the years 1 to 9999, that is the value itself. */
export function sortKey(text: string): string {
  if (text[4] === '-' && !text.endsWith('C')) return text;
  const parts = splitMoment(text);
  if (!parts) return text === 'infinity' ? '~' : '';
  const { year, era } = parts;
  const counted = String(era ? 10 ** YEAR_DIGITS - 1 - Number(year) : year).padStart(YEAR_DIGITS, '0');
  return `${era ? '!' : ':'}${counted}${text.slice(year.length)}`;
}
