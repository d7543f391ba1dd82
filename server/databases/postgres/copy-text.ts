import { type ByteWriter, readUint32, writeUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';

const TAB = 0x09;
const NEWLINE = 0x0a;
const BACKSLASH = 0x5c;
const NULL_LETTER = 0x4e;

const ESCAPE_LETTERS = new Uint8Array(256);
const ESCAPED_BYTES = new Uint8Array(256);
for (const [letter, byte] of Object.entries({ b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, '\\': BACKSLASH })) {
  ESCAPE_LETTERS[byte] = letter.charCodeAt(0);
  ESCAPED_BYTES[letter.charCodeAt(0)] = byte;
}

/** Appends as a row the one line of `COPY TO` text at `start`, which ends with a newline before `end`. */
export function rowFromCopyText(out: ByteWriter, text: Buffer, start: number, end: number, columnCount: number): void {
  out.uint16(columnCount);
  const bytes = out.reserve(end - start + columnCount * CELL_HEADER_BYTES);
  let to = out.length;
  for (let from = start, left = columnCount; left > 0; left--) {
    if (text[from] === BACKSLASH && text[from + 1] === NULL_LETTER) {
      bytes[to++] = Tag.Null;
      from += 3;
      continue;
    }
    const cell = to;
    to += CELL_HEADER_BYTES;
    for (let byte = text[from++]!; byte > NEWLINE || byte < TAB; byte = text[from++]!) {
      bytes[to++] = byte === BACKSLASH ? ESCAPED_BYTES[text[from++]!]! : byte;
    }
    bytes[cell] = Tag.Value;
    writeUint32(bytes, cell + 1, to - cell - CELL_HEADER_BYTES);
  }
  out.length = to;
}

/**
 * Appends a row as one line of `COPY FROM` text, with only the columns that are 1 in `written`.
 * Returns the first such column that is absent, having written nothing, or else -1.
 */
export function rowToCopyText(out: ByteWriter, bytes: Buffer, row: number, written: Uint8Array): number {
  let from = row + 2;
  const lineStart = out.length;
  for (let column = 0; column < written.length; column++) {
    const tag = bytes[from];
    const length = tag === Tag.Value ? readUint32(bytes, from + 1) : 0;
    from += tag === Tag.Value ? CELL_HEADER_BYTES : 1;
    const end = from + length;
    if (written[column] === 0) {
      from = end;
      continue;
    }
    if (tag === Tag.Absent) {
      out.length = lineStart;
      return column;
    }
    const text = out.reserve(2 * length + 3);
    let to = out.length;
    if (tag === Tag.Null) {
      text[to++] = BACKSLASH;
      text[to++] = NULL_LETTER;
    }
    while (from < end) {
      const byte = bytes[from++]!;
      const letter = ESCAPE_LETTERS[byte]!;
      if (letter === 0) {
        text[to++] = byte;
      } else {
        text[to++] = BACKSLASH;
        text[to++] = letter;
      }
    }
    text[to++] = TAB;
    out.length = to;
  }
  if (out.length > lineStart) out.length--;
  out.uint8(NEWLINE);
  return -1;
}
