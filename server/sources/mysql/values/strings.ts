import { isUtf8 } from 'node:buffer';
import { inflateMariadb } from '@/server/sources/mysql/binlog/compression';
import { formatUuid } from '@/server/sources/mysql/binlog/gtids';
import { hasBit, viewOf } from '@/server/sources/mysql/binlog/field-reader';
import { Malformed } from '@/server/sources/mysql/faults';
import { type ValueWriter, ZERO } from './writer';

const HEX_DIGITS = Buffer.from('0123456789abcdef');
const COMMA = 0x2c;

/** Up to here, copying four bytes at a time beats a call to copy them all. */
const SHORT_TEXT_BYTES = 256;

/** Keeps a view of the last buffer that it was asked for. */
function viewCache(): (bytes: Buffer) => DataView {
  let last: Buffer | undefined;
  let view: DataView;
  return (bytes) => (bytes === last ? view : (view = viewOf((last = bytes))));
}
const sourceView = viewCache();
const targetView = viewCache();

export const writeAsItIs: ValueWriter = (out, bytes, start, end) => {
  if (end - start < 4 || end - start > SHORT_TEXT_BYTES) return out.copy(bytes, start, end);
  const source = sourceView(bytes);
  const target = targetView(out.reserve(end - start));
  const shift = out.length - start;
  for (let at = start; at < end - 4; at += 4) target.setInt32(at + shift, source.getInt32(at, true), true);
  target.setInt32(end - 4 + shift, source.getInt32(end - 4, true), true);
  out.length = end + shift;
};

export const writeBinary: ValueWriter = (out, bytes, start, end) => {
  const target = out.reserve(2 + 2 * (end - start));
  let to = out.length;
  target[to++] = 0x5c;
  target[to++] = 0x78;
  for (let from = start; from < end; from++) {
    target[to++] = HEX_DIGITS[bytes[from]! >> 4]!;
    target[to++] = HEX_DIGITS[bytes[from]! & 15]!;
  }
  out.length = to;
};

/** The binlog drops the trailing zero bytes of a BINARY(n). */
export function paddedBinaryWriter(length: number): ValueWriter {
  return (out, bytes, start, end) => {
    writeBinary(out, bytes, start, end);
    for (let digits = 2 * (length - (end - start)); digits > 0; digits--) out.uint8(ZERO);
  };
}

/** For a file without column metadata, in which text and binary columns look alike. */
export const writeTextOrBinary: ValueWriter = (out, bytes, start, end) =>
  (isUtf8(bytes.subarray(start, end)) ? writeAsItIs : writeBinary)(out, bytes, start, end);

/** MariaDB's COMPRESSED columns start with a zero byte where compressing did not pay. */
export function inflatingWriter(write: ValueWriter): ValueWriter {
  return (out, bytes, start, end) => {
    if (start === end || bytes[start] === 0) return write(out, bytes, Math.min(start + 1, end), end);
    const inflated = inflateMariadb(bytes, start, end);
    write(out, inflated, 0, inflated.length);
  };
}

/** Index 0 stands for a value that was not in the list, and reads as empty. */
export function enumWriter(labels: Buffer[]): ValueWriter {
  return (out, bytes, start, end) => {
    const index = bytes[start]! | (end - start > 1 ? bytes[start + 1]! << 8 : 0);
    if (index > labels.length) throw new Malformed('an ENUM value has no label');
    if (index > 0) out.copy(labels[index - 1]!);
  };
}

export function setWriter(labels: Buffer[]): ValueWriter {
  return (out, bytes, start, end) => {
    const first = out.length;
    for (let bit = 0; bit < 8 * (end - start); bit++) {
      if (!hasBit(bytes, start, bit)) continue;
      if (bit >= labels.length) throw new Malformed('a SET value has no label');
      // As the server does, this writes no comma after an empty first label.
      if (out.length > first) out.uint8(COMMA);
      out.copy(labels[bit]!);
    }
  };
}

function formatInet6(address: Buffer): string {
  const groups = Array.from({ length: 8 }, (_, at) => address.readUInt16BE(2 * at).toString(16));
  const text = `:${groups.join(':')}:`;
  const inet4 = /^(?::0){5}:(ffff:|0:(?!0:))/.exec(text);
  if (inet4) return `::${inet4[1] === 'ffff:' ? 'ffff:' : ''}${address.subarray(12).join('.')}`;
  // Unlike RFC 5952, MariaDB also shortens a single zero.
  const longest = (text.match(/(?::0)+:/g) ?? []).reduce((most, run) => (run.length > most.length ? run : most), '');
  return (longest ? text.replace(longest, '::') : text).replace(/^:(?!:)|(?<!:):$/g, '');
}

function fixedWriter(length: number, format: (value: Buffer) => string): { length: number; write: ValueWriter } {
  const value = Buffer.alloc(length);
  const write: ValueWriter = (out, bytes, start, end) => {
    bytes.copy(value.fill(0), 0, start, end);
    out.text(format(value));
  };
  return { length, write };
}

/** MariaDB's types that the binlog shows as BINARY of this length. */
export const DISGUISED_TYPES = new Map([
  ['uuid', fixedWriter(16, (value) => formatUuid(value.toString('hex')))],
  ['inet6', fixedWriter(16, formatInet6)],
  ['inet4', fixedWriter(4, (value) => value.join('.'))],
]);
