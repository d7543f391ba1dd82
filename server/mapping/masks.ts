import { type ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import { TailraceError } from '@/server/errors';
import type { ColumnSettings } from '@/server/schemas/mapping';
import { writeCell } from './expressions/cells';
import { DIGEST_BYTES, hmacWriter } from './hmac';

export interface Mask {
  type: ColumnType;
  /** Appends the cell that stands for a value's canonical bytes. */
  write(out: ByteWriter, bytes: Buffer, start: number, end: number): void;
}

export const REDACTED = '****';
const KEPT_LAST = 4;
const STAR = 0x2a;
const HASH_LENGTH = 2 * DIGEST_BYTES;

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
      return { type: { kind: 'text', length: HASH_LENGTH }, write: key === undefined ? lackKey : keyedHash(key) };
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

function keyedHash(key: string): Mask['write'] {
  const writeDigest = hmacWriter(key);
  return (out, bytes, start, end) => {
    out.uint8(Tag.Value);
    out.uint32(HASH_LENGTH);
    writeDigest(bytes, start, end, out.reserve(HASH_LENGTH), out.length);
    out.length += HASH_LENGTH;
  };
}
