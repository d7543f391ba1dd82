import { hash } from 'node:crypto';
import { type ByteWriter, copyBytes, writeUint32 } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import { TailraceError } from '@/server/errors';
import type { ColumnSettings } from '@/server/schemas/mapping';
import { writeCell } from './expressions/cells';

export interface Mask {
  type: ColumnType;
  /** Appends the cell that stands for a value's canonical bytes. */
  write: (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;
}

export const REDACTED = '****';
const KEPT_LAST = 4;
const STAR = 0x2a;
const BLOCK = 64;
const DIGEST_BYTES = 32;
const SHORT_VALUE_BYTES = 256;

export const hides = ({ drop, mask = 'none' }: ColumnSettings) => drop === true || mask !== 'none';

/** Undefined if the settings ask for none. */
export function maskOf(settings: ColumnSettings, type: ColumnType, key: string | undefined): Mask | undefined {
  const length = type.kind === 'text' ? type.length : undefined;
  switch (settings.mask) {
    case 'redact':
      if (type.kind !== 'text') return { type, write: (out) => out.uint8(Tag.Null) };
      return {
        type: { kind: 'text', length: length && Math.max(length, REDACTED.length) },
        write: (out) => writeCell(out, REDACTED),
      };
    case 'partial':
      return {
        type: { kind: 'text', length },
        write: partial(settings.keepFirst ?? 0, settings.keepLast ?? KEPT_LAST),
      };
    case 'hash':
      return { type: { kind: 'text', length: 2 * DIGEST_BYTES }, write: key === undefined ? lackKey : keyedHash(key) };
    default:
      return undefined;
  }
}

export function lackKey(): never {
  throw new TailraceError(
    'bad-config',
    'A column has `mask: hash`, and there is no `maskKey`.',
    'Add `maskKey: "${MASK_KEY}"` beside `tables`, with a secret such as the output of: openssl rand -base64 32',
  );
}

const startsCharacter = (byte: number) => byte >> 6 !== 2;

/** A value so short that nothing of it would be hidden is hidden whole. */
function partial(first: number, last: number): Mask['write'] {
  return (out, bytes, start, end) => {
    let count = 0;
    for (let at = start; at < end; at++) if (startsCharacter(bytes[at]!)) count++;
    const hiddenFrom = count > first + last ? first : 0;
    const hiddenTo = count > first + last ? count - last : count;
    const target = out.reserve(CELL_HEADER_BYTES + end - start);
    const cell = out.length;
    let length = cell + CELL_HEADER_BYTES;
    for (let at = start, character = -1; at < end; at++) {
      const starts = startsCharacter(bytes[at]!);
      if (starts) character++;
      if (character < hiddenFrom || character >= hiddenTo) target[length++] = bytes[at]!;
      else if (starts) target[length++] = STAR;
    }
    target[cell] = Tag.Value;
    writeUint32(target, cell + 1, length - cell - CELL_HEADER_BYTES);
    out.length = length;
  };
}

/** HMAC-SHA-256 in hex, as two one-shot hashes. `createHmac` makes a native object for each value, and is slower. */
function keyedHash(key: string): Mask['write'] {
  const block = Buffer.alloc(BLOCK);
  block.set(Buffer.byteLength(key) > BLOCK ? hash('sha256', key, 'buffer') : Buffer.from(key));
  const padded = (pad: number, room: number) => Buffer.concat([block.map((byte) => byte ^ pad), Buffer.alloc(room)]);
  const [inner, outer] = [padded(0x36, SHORT_VALUE_BYTES), padded(0x5c, DIGEST_BYTES)];
  const views = Array.from({ length: SHORT_VALUE_BYTES + 1 }, (_, length) => inner.subarray(0, BLOCK + length));
  return (out, bytes, start, end) => {
    const message = views[end - start] ?? padded(0x36, end - start);
    copyBytes(bytes, start, end, message, BLOCK);
    const digest = hash('sha256', message, 'binary');
    for (let at = 0; at < DIGEST_BYTES; at++) outer[BLOCK + at] = digest.charCodeAt(at);
    writeCell(out, hash('sha256', outer, 'hex'));
  };
}
