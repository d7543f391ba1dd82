const [SPACE, PLUS, MINUS, POINT, ZERO, COLON, LETTER_C] = [0x20, 0x2b, 0x2d, 0x2e, 0x30, 0x3a, 0x43];
export const DAY_SECONDS = 86_400;
const MONTH_DAYS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** Up to here, a count fits a JavaScript number exactly. */
const SAFE_COUNT = 9e15;

export type PerSecond = 1e3 | 1e6 | 1e9;

/** Days since 1970 in the proleptic Gregorian calendar, counted in years that start with March. */
function epochDay(year: number, month: number, day: number): number {
  const years = month > 2 ? year : year - 1;
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  return years * 365 + leapDays + Math.floor((153 * ((month + 9) % 12) + 2) / 5) + day - 719_469;
}

/** Reads canonical dates, times and timestamps. Its fields describe the last one read. */
export class TemporalReader {
  /** In UTC: since 1970 for a date or a timestamp, and since midnight for a time. */
  seconds = 0;
  /** Never negative. Db2's twelve digits leave a fraction. */
  nanos = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;
  #end = 0;

  /** False for what is on no calendar: infinity, and MySQL's zero and invalid dates. */
  readMoment(bytes: Buffer, start: number, end: number): boolean {
    this.#open(bytes, start, end);
    const written = this.#number();
    if (!this.#skip(MINUS)) return false;
    const beforeChrist = bytes[end - 1] === LETTER_C;
    if (beforeChrist) this.#end -= ' BC'.length;
    const year = beforeChrist ? 1 - written : written;
    const month = this.#number();
    this.#skip(MINUS);
    const day = this.#number();
    if (!(day >= 1 && day <= (MONTH_DAYS[month - 1] ?? 0))) return false;
    const days = epochDay(year, month, day);
    if (month === 2 && days === epochDay(year, 3, 1)) return false;
    if (this.#skip(SPACE)) this.#timeOfDay();
    this.seconds += days * DAY_SECONDS;
    return this.#at === this.#end;
  }

  /** A time may be negative or beyond a day. */
  readTime(bytes: Buffer, start: number, end: number): boolean {
    this.#open(bytes, start, end);
    const negative = this.#skip(MINUS);
    this.#timeOfDay();
    if (negative) {
      this.seconds = 0 - this.seconds - (this.nanos > 0 ? 1 : 0);
      this.nanos = (1e9 - this.nanos) % 1e9;
    }
    return this.#at === end;
  }

  /** What was read, in units of which a second has `perSecond`. Undefined if that would lose digits or pass 64 bits. */
  count(perSecond: PerSecond): number | bigint | undefined {
    const units = this.nanos / (1e9 / perSecond);
    if (!Number.isInteger(units)) return undefined;
    if (Math.abs(this.seconds) * perSecond < SAFE_COUNT) return this.seconds * perSecond + units;
    const count = BigInt(this.seconds) * BigInt(perSecond) + BigInt(units);
    return BigInt.asIntN(64, count) === count ? count : undefined;
  }

  #open(bytes: Buffer, start: number, end: number): void {
    this.#bytes = bytes;
    this.#at = start;
    this.#end = end;
    this.seconds = this.nanos = 0;
  }

  #timeOfDay(): void {
    this.seconds = this.#clock();
    if (this.#skip(POINT)) {
      const first = this.#at;
      this.nanos = this.#number();
      for (let digits = this.#at - first; digits < 9; digits++) this.nanos *= 10;
      if (this.#at - first > 9) this.nanos /= 10 ** (this.#at - first - 9);
    }
    if (this.#skip(PLUS)) this.seconds -= this.#clock();
    else if (this.#skip(MINUS)) this.seconds += this.#clock();
  }

  #clock(): number {
    let seconds = this.#number() * 3600;
    if (this.#skip(COLON)) seconds += this.#number() * 60;
    if (this.#skip(COLON)) seconds += this.#number();
    return seconds;
  }

  #number(): number {
    let value = 0;
    for (let digit; this.#at < this.#end && (digit = this.#bytes[this.#at]! - ZERO) >= 0 && digit <= 9; this.#at++) {
      value = value * 10 + digit;
    }
    return value;
  }

  #skip(byte: number): boolean {
    if (this.#at >= this.#end || this.#bytes[this.#at] !== byte) return false;
    this.#at++;
    return true;
  }
}

/** Where each of YYYYMMDDhhmmss stands in a canonical timestamp. */
const DIGIT_PLACES = [0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18];
const FRACTION_PLACE = 20;
export const PACKED_DIGITS = 24;

/**
 * Fills `digits` with a date or a timestamp as PowerExchange spells them: YYYYMMDDhhmmss and ten digits of fraction.
 * False for infinity and for years before Christ or after 9999, and for a longer fraction.
 */
export function packMoment(digits: Buffer, bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start + 4] !== MINUS || bytes[end - 1] === LETTER_C) return false;
  let count = 0;
  for (; count < DIGIT_PLACES.length && start + DIGIT_PLACES[count]! < end; count++) {
    digits[count] = bytes[start + DIGIT_PLACES[count]!]!;
  }
  let at = start + FRACTION_PLACE;
  if (bytes[at - 1] === POINT) while (at < end && bytes[at]! >= ZERO) digits[count++] = bytes[at++]!;
  while (count < PACKED_DIGITS) digits[count++] = ZERO;
  return count === PACKED_DIGITS;
}
