import { type ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import type { Column } from '@/server/changes/table';
import { floatText } from '@/server/sources/driver/canonical';
import { type Decimal, decimalText, readDecimal, rescale } from './decimal';
import { AbsentValue, BadValue, familyOf, type Term, TEXT, type Value } from './term';

const [TRUE, SPACE] = [0x74, 0x20];
/** Below this, a loop beats the call into `Buffer.write`. */
const SHORT_TEXT = 48;

type Reader = (bytes: Buffer, start: number, end: number) => Value;

export const isPadded = (type: ColumnType) => type.kind === 'text' && type.padded === true;

/** Where a value ends without the spaces that pad it. */
export function unpaddedEnd(bytes: Uint8Array, start: number, end: number): number {
  while (end > start && bytes[end - 1] === SPACE) end--;
  return end;
}

function readerOf({ name, type }: Pick<Column, 'name' | 'type'>): Reader {
  switch (familyOf(type)) {
    case 'boolean':
      return (bytes, start) => bytes[start] === TRUE;
    case 'float':
      return (bytes, start, end) => Number(bytes.toString('latin1', start, end));
    case 'number':
      return (bytes, start, end) => {
        const value = readDecimal(bytes, start, end);
        if (!value) throw new BadValue(`${name} is not a finite number`);
        return value;
      };
    default:
      if (isPadded(type)) return (bytes, start, end) => bytes.toString('utf8', start, unpaddedEnd(bytes, start, end));
      return (bytes, start, end) => bytes.toString('utf8', start, end);
  }
}

export function columnTerm(column: Pick<Column, 'name' | 'type'>, cell: number): Term {
  const read = readerOf(column);
  const { name, type } = column;
  return {
    type: type.kind === 'other' ? TEXT : type.kind === 'text' ? { kind: 'text', length: type.length } : type,
    cell,
    evaluate({ bytes, cells }) {
      const at = cells[cell]!;
      if (bytes[at] === Tag.Value) return read(bytes, at + CELL_HEADER_BYTES, cells[cell + 1]!);
      if (bytes[at] === Tag.Null) return null;
      throw new AbsentValue(name);
    },
  };
}

/** What gives a value of this type its canonical form. */
export function spellerOf(type: ColumnType): (value: Value) => string {
  if (type.kind === 'boolean') return (value) => (value ? 't' : 'f');
  if (type.kind === 'float') return (value) => floatText(value as number, type.bits);
  if (familyOf(type) !== 'number') return (value) => value as string;
  const scale = type.kind === 'decimal' ? type.scale : 0;
  return (value) => decimalText(scale === undefined ? (value as Decimal) : rescale(value as Decimal, scale));
}

export function writeCell(out: ByteWriter, text: string): void {
  const bytes = out.reserve(CELL_HEADER_BYTES + SHORT_TEXT);
  const cell = out.length;
  const start = (out.length += CELL_HEADER_BYTES);
  bytes[cell] = Tag.Value;
  let at = 0;
  if (text.length <= SHORT_TEXT) {
    for (let code; at < text.length && (code = text.charCodeAt(at)) < 0x80; at++) bytes[start + at] = code;
  }
  if (at === text.length) out.length += at;
  else out.text(text);
  writeUint32(out.bytes, cell + 1, out.length - start);
}
