import { Malformed } from '@/server/sources/mysql/faults';
import { type FieldReader, viewOf } from './field-reader';

/** MySQL's has the origin `uuid` or `uuid:tag`, and MariaDB's `domain-server`. */
export interface Gtid {
  origin: string;
  number: bigint;
}

/** The transactions that a server or a reader has seen. */
export interface GtidState {
  /** Grows with every transaction, and is the same on every server that has the same ones. */
  readonly count: bigint;
  /** False, with nothing changed, if the GTID is not new. */
  add(gtid: Gtid): boolean;
  /** The result is overwritten by later changes. */
  encode(): Buffer;
  /** As the server writes it. */
  toString(): string;
}

const UUID_LENGTH = 36;

export function formatUuid(hex: string): string {
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function formatGtid({ origin, number }: Gtid): string {
  return `${origin}${origin.length < UUID_LENGTH ? '-' : ':'}${number}`;
}

/** From its first number to just past its last. */
type Interval = [start: bigint, end: bigint];

const TAGGED_FORMAT = 1;

export class MysqlGtidSet implements GtidState {
  count = 0n;
  readonly #intervals = new Map<string, Interval[]>();
  /** The encoding, and where each origin's last number is in it. Most transactions only raise one of those. */
  #encoded?: { bytes: Buffer; view: DataView; lastNumberAt: Map<string, number> };

  static parse(text: string): MysqlGtidSet {
    const set = new MysqlGtidSet();
    for (const entry of text.toLowerCase().split(',')) {
      const [uuid = '', ...parts] = entry.trim().split(':');
      let origin = uuid;
      for (const part of parts) {
        const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
        if (first) set.#include(origin, BigInt(first), BigInt(last!) + 1n);
        else origin = `${uuid}:${part}`;
      }
    }
    return set;
  }

  static decode(fields: FieldReader): MysqlGtidSet {
    const set = new MysqlGtidSet();
    const header = fields.uint64();
    const tagged = header >> 56n === BigInt(TAGGED_FORMAT);
    for (let origins = tagged ? BigInt.asUintN(48, header >> 8n) : header; origins > 0n; origins--) {
      const uuid = formatUuid(fields.text(16, 'hex'));
      const tag = tagged ? fields.text(Number(fields.varying())) : '';
      for (let intervals = fields.uint64(); intervals > 0n; intervals--) {
        const [start, end] = [fields.uint64(), fields.uint64()];
        if (end <= start) throw new Malformed('a GTID set has an empty interval');
        set.#include(tag ? `${uuid}:${tag}` : uuid, start, end);
      }
    }
    return set;
  }

  add({ origin, number }: Gtid): boolean {
    const last = this.#intervals.get(origin)?.at(-1);
    if (last?.[1] !== number) {
      const before = this.count;
      this.#include(origin, number, number + 1n);
      return this.count > before;
    }
    this.count++;
    last[1] = number + 1n;
    this.#encoded?.view.setBigUint64(this.#encoded.lastNumberAt.get(origin)!, last[1], true);
    return true;
  }

  without(other: MysqlGtidSet): MysqlGtidSet {
    const rest = new MysqlGtidSet();
    for (const [origin, intervals] of this.#intervals) {
      for (const [first, end] of intervals) {
        let start = first;
        for (const [otherStart, otherEnd] of other.#intervals.get(origin) ?? []) {
          if (otherEnd <= start || otherStart >= end) continue;
          if (otherStart > start) rest.#include(origin, start, otherStart);
          start = otherEnd;
        }
        if (start < end) rest.#include(origin, start, end);
      }
    }
    return rest;
  }

  /** The form of the dump request and of the Previous_gtids event. */
  encode(): Buffer {
    if (this.#encoded) return this.#encoded.bytes;
    const origins = this.#sorted();
    const tagged = origins.some(([origin]) => origin.includes(':'));
    const pieces: Buffer[] = [];
    const lastNumberAt = new Map<string, number>();
    let length = 0;
    const append = (piece: Buffer) => {
      pieces.push(piece);
      length += piece.length;
    };
    const appendNumber = (value: bigint) => {
      append(Buffer.alloc(8));
      pieces.at(-1)!.writeBigUInt64LE(value);
    };
    const [count, format] = [BigInt(origins.length), BigInt(TAGGED_FORMAT)];
    appendNumber(tagged ? (format << 56n) | (count << 8n) | format : count);
    for (const [origin, intervals] of origins) {
      const [uuid = '', tag = ''] = origin.split(':');
      append(Buffer.from(uuid.replaceAll('-', ''), 'hex'));
      if (tagged) append(Buffer.from([tag.length << 1, ...Buffer.from(tag)]));
      appendNumber(BigInt(intervals.length));
      intervals.flat().forEach(appendNumber);
      lastNumberAt.set(origin, length - 8);
    }
    const bytes = Buffer.concat(pieces);
    this.#encoded = { bytes, view: viewOf(bytes), lastNumberAt };
    return bytes;
  }

  toString(): string {
    const range = ([start, end]: Interval) => (end - start === 1n ? `${start}` : `${start}-${end - 1n}`);
    return this.#sorted()
      .map(([origin, intervals]) => [origin, ...intervals.map(range)].join(':'))
      .join(',');
  }

  #sorted(): [string, Interval[]][] {
    return [...this.#intervals].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  #include(origin: string, start: bigint, end: bigint): void {
    const intervals = this.#intervals.get(origin) ?? [];
    const after = intervals.findLastIndex(([otherStart]) => otherStart <= end) + 1;
    let first = after;
    for (; first > 0 && intervals[first - 1]![1] >= start; first--) {
      const [otherStart, otherEnd] = intervals[first - 1]!;
      this.count -= otherEnd - otherStart;
      if (otherStart < start) start = otherStart;
      if (otherEnd > end) end = otherEnd;
    }
    intervals.splice(first, after - first, [start, end]);
    this.count += end - start;
    this.#intervals.set(origin, intervals);
    this.#encoded = undefined;
  }
}

/** The last GTID of each replication domain. */
export class MariadbGtidPosition implements GtidState {
  count = 0n;
  readonly #last = new Map<number, Gtid>();

  static parse(text: string): MariadbGtidPosition {
    const position = new MariadbGtidPosition();
    for (const gtid of parseMariadbGtids(text)) position.add(gtid);
    return position;
  }

  get gtids(): Gtid[] {
    return [...this.#last.values()];
  }

  add(gtid: Gtid): boolean {
    const domain = parseInt(gtid.origin);
    const last = this.#last.get(domain)?.number ?? 0n;
    if (gtid.number <= last) return false;
    this.count += gtid.number - last;
    this.#last.set(domain, gtid);
    return true;
  }

  encode(): Buffer {
    return Buffer.from(this.toString());
  }

  toString(): string {
    return this.gtids.map(({ origin, number }) => `${origin}-${number}`).join(',');
  }
}

export function parseMariadbGtids(text: string): Gtid[] {
  return [...text.matchAll(/(\d+-\d+)-(\d+)/g)].map(([, origin, number]) => ({
    origin: origin!,
    number: BigInt(number!),
  }));
}
