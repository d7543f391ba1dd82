/**
 * What a column holds, whatever the source. A value's canonical form is the UTF-8 text that PostgreSQL prints with
 * ISO dates in UTC. Other sources may also write zero dates, NUL, nanoseconds and times beyond a day.
 */
export type ColumnType =
  /** `t` or `f` */
  | { kind: 'boolean' }
  | { kind: 'integer'; bits: 8 | 16 | 24 | 32 | 64; unsigned?: boolean }
  /** `-12.50`, `NaN` or `Infinity`. No precision means unbounded. */
  | { kind: 'decimal'; precision?: number; scale?: number }
  /** The shortest text that reads back as the same float. */
  | { kind: 'float'; bits: 32 | 64 }
  /** `length` is in characters. */
  | { kind: 'text'; length?: number; padded?: boolean }
  /** `\x00ff` */
  | { kind: 'binary'; length?: number }
  /** `0101` */
  | { kind: 'bits'; length?: number; varying?: boolean }
  /** `2024-02-29`, `0044-03-15 BC` or `infinity` */
  | { kind: 'date' }
  /** `13:05:00.25`, with no trailing zeros in the fraction; `+02` follows if it has a zone. */
  | { kind: 'time'; precision: number; zone?: boolean }
  /** `2024-02-29 13:05:00.25`; `+00` follows if it has a zone. */
  | { kind: 'timestamp'; precision: number; zone?: boolean }
  /** `1 year 2 mons -3 days +04:05:06` */
  | { kind: 'interval' }
  | { kind: 'json' }
  | { kind: 'uuid' }
  /** `{1,2}`, perhaps nested or with bounds. */
  | { kind: 'array'; element: ColumnType }
  /** The source's own text. */
  | { kind: 'other' };
