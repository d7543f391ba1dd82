import { type Operation, RecordKind } from '@/server/changes/block';
import type { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { Tag } from '@/server/changes/row';
import type { Column } from '@/server/changes/table';
import type { ChangeOrigin } from './change-origin';

/** What DTL__CAPXACTION holds. */
export const ACTIONS = {
  [RecordKind.Insert]: 'I',
  [RecordKind.Update]: 'U',
  [RecordKind.Delete]: 'D',
  [RecordKind.Truncate]: 'T',
} as const;

interface GeneratedColumn {
  type: ColumnType;
  nativeType: string;
  /** Its raw bytes. Empty means NULL. */
  read?: (origin: ChangeOrigin) => ByteWriter;
}

const BYTES = { type: { kind: 'binary' }, nativeType: 'bytea' } as const;
const TEXT = { type: { kind: 'text' }, nativeType: 'text' } as const;

/** The columns that PowerExchange generates for every change, in the order of its flat messages. */
export const GENERATED_COLUMNS = {
  DTL__CAPXACTION: TEXT,
  DTL__CAPXRESTART1: { ...BYTES, read: (origin) => origin.sequence },
  DTL__CAPXRESTART2: { ...BYTES, read: (origin) => origin.restart },
  /** Only Oracle has row ids. */
  DTL__CAPXROWID: TEXT,
  DTL__CAPXTIMESTAMP: { ...TEXT, read: (origin) => origin.timestamp },
  DTL__CAPXUOW: { ...BYTES, read: (origin) => origin.uowId },
  DTL__CAPXUSER: { ...TEXT, read: (origin) => origin.user },
} satisfies Record<string, GeneratedColumn>;

export type GeneratedName = keyof typeof GENERATED_COLUMNS;

export const GENERATED_NAMES = Object.keys(GENERATED_COLUMNS) as GeneratedName[];

export function generatedColumnOf(name: GeneratedName): GeneratedColumn {
  return GENERATED_COLUMNS[name];
}

/** The column as a mapped shape lists it. */
export function describeGenerated(name: GeneratedName): Column {
  const { type, nativeType } = GENERATED_COLUMNS[name];
  return { id: 0, name, type, nativeType, nullable: true };
}

/** Appends the column's cell to a row. */
export function writeGeneratedCell(
  out: ByteWriter,
  name: GeneratedName,
  operation: Operation,
  origin: ChangeOrigin,
): void {
  const { type, read } = generatedColumnOf(name);
  const value = read?.(origin);
  if (name === 'DTL__CAPXACTION') return writeCell(out, ACTIONS[operation]);
  if (!value?.length) return out.uint8(Tag.Null);
  if (type.kind === 'binary') return writeCell(out, `\\x${value.bytes.toString('hex', 0, value.length)}`);
  out.uint8(Tag.Value);
  out.uint32(value.length);
  out.copy(value.bytes, 0, value.length);
}

function writeCell(out: ByteWriter, ascii: string): void {
  out.uint8(Tag.Value);
  out.uint32(ascii.length);
  out.text(ascii);
}
