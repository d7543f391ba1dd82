/* From the text that servers print to the canonical forms of server/changes/column-type.ts. */

/** Text that is not what its place calls for. The message holds no value, and whoever catches it names the place. */
export class Unreadable extends Error {}

const [MINUS, POINT, ZERO, NINE] = [0x2d, 0x2e, 0x30, 0x39];
/** Db2's DECFLOAT(34) has the widest range. */
const MAX_EXPONENT = 6200;
const ZEROS = '0'.repeat(128);

/** Plain digits, with `scale` of them after the point, or as many as the text has. It never rounds. */
export function decimalText(text: string, scale?: number): string {
  const start = text.charCodeAt(0) === MINUS ? 1 : 0;
  let point = -1;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === POINT && point < 0) point = at;
    else if (code < ZERO || code > NINE) return unusualDecimal(text, scale);
  }
  const whole = (point < 0 ? text.length : point) - start;
  const fraction = point < 0 ? 0 : text.length - point - 1;
  const padded = text.charCodeAt(start) === ZERO && (whole > 1 || start > 0);
  if (whole === 0 || padded || point === text.length - 1 || fraction > (scale ?? fraction)) {
    return unusualDecimal(text, scale);
  }
  if (scale === undefined || fraction === scale) return text;
  return (point < 0 ? `${text}.` : text) + ZEROS.slice(0, scale - fraction);
}

function unusualDecimal(text: string, scale: number | undefined): string {
  const [, sign, whole = '', fraction = '', exponent = '0'] =
    /^([+-]?)(\d*)(?:[.,](\d*))?(?:E([+-]?\d+))?$/i.exec(text.trim()) ?? [];
  if (whole + fraction === '' || Math.abs(Number(exponent)) > MAX_EXPONENT) throw new Unreadable('not a number');
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, '') || '0';
  let after = digits.slice(Math.max(0, point));
  if (scale !== undefined) {
    if (/[1-9]/.test(after.slice(scale))) throw new Unreadable(`a number with over ${scale} decimal places`);
    after = after.slice(0, scale).padEnd(scale, '0');
  }
  return (sign === '-' && /[1-9]/.test(digits) ? '-' : '') + before + (after && `.${after}`);
}

/** The shortest text that reads back as the same float, laid out as PostgreSQL prints it. */
export function floatText(value: number, bits: 32 | 64): string {
  if (!Number.isFinite(value)) return String(value);
  if (bits === 32) value = shortestSingle(Math.fround(value));
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, -0) ? '-0' : '0';
  if (size >= 1e-4 && size < (bits === 32 ? 1e6 : 1e15)) return String(value);
  return value.toExponential().replace(/(?<=[+-])\d$/, '0$&');
}

function shortestSingle(value: number): number {
  // No two numbers of 6 digits are the same float, except the smallest.
  for (let digits = Math.abs(value) < 2 ** -126 ? 1 : 6; digits < 9 && value !== 0; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return value === 0 ? value : Number(value.toPrecision(9));
}

/** Drops the zeros that end the fraction whose point is at `point`, and then a bare point. */
export function trimFraction(text: string, point: number): string {
  let end = text.length;
  while (end > point + 1 && text.charCodeAt(end - 1) === ZERO) end--;
  if (end === point + 1) end = point;
  return end === text.length ? text : text.slice(0, end);
}

const TIMESTAMP = /^\d\d\d\d-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d*)?$/;
const TIMESTAMP_POINT = 19;

export function timestampText(text: string): string {
  if (!TIMESTAMP.test(text)) throw new Unreadable('not a timestamp');
  return trimFraction(text, TIMESTAMP_POINT);
}

export function dateText(text: string): string {
  if (!/^\d{4}-\d\d-\d\d$/.test(text)) throw new Unreadable('not a date');
  return text;
}

export function timeText(text: string): string {
  if (!/^\d\d:\d\d:\d\d(\.\d*)?$/.test(text)) throw new Unreadable('not a time');
  return trimFraction(text, 8);
}

/** A timestamp that ends in an offset, such as ` +05:30`, moved to UTC. `bc` says that its year is before Christ. */
export function utcTimestampText(text: string, bc = false): string {
  const [, local = '', sign, hours, minutes] = /^(.*) ([+-])(\d\d):(\d\d)$/.exec(text) ?? [];
  const stamp = timestampText(local);
  const offset = (Number(hours) * 60 + Number(minutes)) * (sign === '-' ? -1 : 1);
  const field = (start: number, end = start + 2) => Number(stamp.slice(start, end));
  // Only whole minutes pass through the Date.
  const moment = new Date(0);
  moment.setUTCFullYear(bc ? 1 - field(0, 4) : field(0, 4), field(5) - 1, field(8));
  moment.setUTCHours(field(11), field(14) - offset);
  const year = moment.getUTCFullYear();
  const monthToMinute = moment.toISOString().slice(-20, -8).replace('T', ' ');
  const yearText = String(year > 0 ? year : 1 - year).padStart(4, '0');
  return `${yearText}${monthToMinute}${stamp.slice(16)}+00${year > 0 ? '' : ' BC'}`;
}

export function hexText(hex: string): string {
  if (hex.length % 2 === 1 || /[^0-9a-f]/i.test(hex)) throw new Unreadable('not hexadecimal');
  return `\\x${hex.toLowerCase()}`;
}

export const bytesText = (bytes: Buffer) => `\\x${bytes.toString('hex')}`;
