import type { ByteWriter } from '@/server/changes/byte-writer';
import { writeAscii, writeDigits, writeJsonString } from './json-text';
import type { ValueWriter } from './template';
import { DAY_SECONDS, type PerSecond, TemporalReader } from './temporal';

const temporal = new TemporalReader();
const [MINUS, POINT, ZERO, LETTER_C, LETTER_T, LETTER_Y] = [0x2d, 0x2e, 0x30, 0x43, 0x54, 0x79];
const DATE_LENGTH = 'YYYY-MM-DD'.length;
const SECONDS_LENGTH = 'YYYY-MM-DD hh:mm:ss'.length;

const isInfinite = (bytes: Buffer, end: number) => bytes[end - 1] === LETTER_Y;

function writeCount(out: ByteWriter, count: number | bigint | false | undefined): boolean {
  if (count === false || count === undefined) return false;
  writeDigits(out, count);
  return true;
}

/** What Debezium sends for these dates. */
const [INFINITY_DAY, MINUS_INFINITY_DAY] = [2_146_033_979, -2_147_472_691];

export const writeEpochDay: ValueWriter = (out, bytes, start, end) => {
  if (isInfinite(bytes, end)) return writeCount(out, bytes[start] === MINUS ? MINUS_INFINITY_DAY : INFINITY_DAY);
  return writeCount(out, temporal.readMoment(bytes, start, end) && temporal.seconds / DAY_SECONDS);
};

export function timeWriter(perSecond: PerSecond): ValueWriter {
  return (out, bytes, start, end) => writeCount(out, temporal.readTime(bytes, start, end) && temporal.count(perSecond));
}

/** What Debezium sends for infinity and -infinity. */
const INFINITIES = {
  1e3: [9_223_372_036_825_200_000n, -9_223_372_036_832_400_000n],
  1e6: [2n ** 63n - 1n, -(2n ** 63n)],
  1e9: [2n ** 63n - 1n, -(2n ** 63n)],
};

export function timestampWriter(perSecond: PerSecond): ValueWriter {
  return (out, bytes, start, end) => {
    if (isInfinite(bytes, end)) return writeCount(out, INFINITIES[perSecond][bytes[start] === MINUS ? 1 : 0]);
    return writeCount(out, temporal.readMoment(bytes, start, end) && temporal.count(perSecond));
  };
}

/** ISO 8601 in UTC, with exactly `precision` digits of fraction. */
export function zonedTimestampWriter(precision: number): ValueWriter {
  return (out, bytes, start, end) => {
    if (isInfinite(bytes, end)) return writeJsonString(out, bytes, start, end);
    if (!temporal.readMoment(bytes, start, end)) return false;
    writeAscii(out, '"');
    let yearEnd = start + 4;
    while (bytes[yearEnd] !== MINUS) yearEnd++;
    if (yearEnd === start + 4 && bytes[end - 1] !== LETTER_C) out.copy(bytes, start, yearEnd);
    else writeAscii(out, isoYear(Number(bytes.toString('latin1', start, yearEnd)), bytes[end - 1] === LETTER_C));
    let at = yearEnd - 4 + SECONDS_LENGTH;
    out.copy(bytes, yearEnd, at);
    out.bytes[out.length - SECONDS_LENGTH + DATE_LENGTH] = LETTER_T;
    if (bytes[at] === POINT) at++;
    if (precision > 0) out.uint8(POINT);
    for (let digit = 0; digit < precision; digit++) out.uint8(bytes[at]! >= ZERO ? bytes[at++]! : ZERO);
    writeAscii(out, 'Z"');
    return true;
  };
}

function isoYear(written: number, beforeChrist: boolean): string {
  if (!beforeChrist) return `+${written}`;
  return `${written === 1 ? '' : '-'}${String(written - 1).padStart(4, '0')}`;
}

export const writeZonedTime: ValueWriter = (out, bytes, start, end) => {
  if (!temporal.readTime(bytes, start, end)) return false;
  const clock = new Date(temporal.seconds * 1000).toISOString().slice(11, 19);
  const fraction = `.${String(temporal.nanos).padStart(9, '0')}`.replace(/\.?0*$/, '');
  writeAscii(out, `"${clock}${fraction}Z"`);
  return true;
};

/** Debezium counts a month as a twelfth of 365.25 days. */
const UNIT_SECONDS = { year: 31_557_600n, mon: 2_629_800n, day: 86_400n };

export const writeMicroDuration: ValueWriter = (out, bytes, start, end) => {
  const text = bytes.toString('latin1', start, end);
  if (text.endsWith('infinity')) return false;
  let micros = 0n;
  for (const [, count, unit] of text.matchAll(/(-?\d+) (year|mon|day)/g)) {
    micros += BigInt(count!) * UNIT_SECONDS[unit as keyof typeof UNIT_SECONDS] * 1_000_000n;
  }
  const clock = /-?\d+:\S+$/.exec(text);
  const clockMicros = clock ? temporal.readTime(bytes, start + clock.index, end) && temporal.count(1e6) : 0;
  if (clockMicros === false || clockMicros === undefined) return false;
  micros += BigInt(clockMicros);
  return writeCount(out, BigInt.asIntN(64, micros) === micros && micros);
};
