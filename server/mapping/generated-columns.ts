import { type Operation, RecordKind } from '@/server/changes/block';
import { type BlockCursor, NO_ROW, type Uow } from '@/server/changes/block-cursor';
import type { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { cellOffsets, locateCells, Tag } from '@/server/changes/row';
import { type Column, qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { GeneratedName, MapConfig } from '@/server/schemas/extraction-map';
import { findColumn } from '@/server/schemas/table-pattern';
import { ChangeOrigin, type Span } from './change-origin';
import type { RowMapper } from './extraction-map';

export { GENERATED_NAMES, type GeneratedName } from '@/server/schemas/extraction-map';

/** What DTL__CAPXACTION holds. */
export const ACTIONS = {
  [RecordKind.Insert]: 'I',
  [RecordKind.Update]: 'U',
  [RecordKind.Delete]: 'D',
  [RecordKind.Truncate]: 'T',
} as const;

interface GeneratedColumn {
  type: ColumnType;
  /** Its raw bytes. Empty means NULL. */
  read?: (origin: ChangeOrigin) => Span;
}

const BYTES = { kind: 'binary' } as const;
const TEXT = { kind: 'text' } as const;

const GENERATED_COLUMNS: Record<GeneratedName, GeneratedColumn> = {
  DTL__CAPXACTION: { type: TEXT },
  DTL__CAPXRESTART1: { type: BYTES, read: (origin) => origin.sequence },
  DTL__CAPXRESTART2: { type: BYTES, read: (origin) => origin.restart },
  /** Only Oracle has row ids. */
  DTL__CAPXROWID: { type: TEXT },
  DTL__CAPXTIMESTAMP: { type: TEXT, read: (origin) => origin.timestamp },
  DTL__CAPXUOW: { type: BYTES, read: (origin) => origin.uowId },
  DTL__CAPXUSER: { type: TEXT, read: (origin) => origin.user },
};

export function generatedColumnOf(name: GeneratedName): GeneratedColumn {
  return GENERATED_COLUMNS[name];
}

/** Whether a map added this column. It tells of a change and not of the row, so it never helps to find or compare one. */
export function isGenerated({ id, name }: Column): boolean {
  return id === 0 && /^DTL__(CAPX|BI_|CI_)/.test(name);
}

/** The column, and what appends its cell. `before` and `after` locate an update's rows. */
interface Addition {
  column: Column;
  write: (out: ByteWriter, change: BlockCursor, before?: Int32Array, after?: Int32Array) => void;
}

function writeCell(out: ByteWriter, ascii: string): void {
  out.uint8(Tag.Value);
  out.uint32(ascii.length);
  out.text(ascii);
}

function newColumn({ database }: TableShape, name: string, type: ColumnType): Column {
  const nativeType = type.kind === 'text' ? 'text' : database === 'mysql' ? 'blob' : 'bytea';
  return { id: 0, name, type, nativeType, nullable: true };
}

function captureColumn(shape: TableShape, name: GeneratedName, origin: ChangeOrigin): Addition {
  const { type, read } = GENERATED_COLUMNS[name];
  return {
    column: newColumn(shape, name, type),
    write(out, { kind }) {
      if (name === 'DTL__CAPXACTION') return writeCell(out, ACTIONS[kind as Operation]);
      const value = read?.(origin);
      if (!value?.length) return out.uint8(Tag.Null);
      if (type.kind === 'binary') return writeCell(out, `\\x${value.bytes.toString('hex', 0, value.length)}`);
      out.uint8(Tag.Value);
      out.uint32(value.length);
      out.copy(value.bytes, 0, value.length);
    },
  };
}

function beforeImage(source: Column, at: number): Addition {
  return {
    column: { ...source, id: 0, name: `DTL__BI_${source.name}`, nullable: true },
    write: (out, { bytes }, before) => (before ? out.copy(bytes, before[at], before[at + 1]) : out.uint8(Tag.Null)),
  };
}

function changeIndicator(shape: TableShape, source: Column, at: number): Addition {
  return {
    column: newColumn(shape, `DTL__CI_${source.name}`, TEXT),
    write(out, { bytes }, before, after) {
      if (!before || !after) return out.uint8(Tag.Null);
      const same = bytes.compare(bytes, before[at], before[at + 1], after[at], after[at + 1]) === 0;
      writeCell(out, same || bytes[after[at]!] === Tag.Absent ? 'N' : 'Y');
    },
  };
}

/** The columns that a map adds after the `kept` ones, and what writes whole rows with them. Undefined if it adds none. */
export function generatedColumns(
  shape: TableShape,
  kept: number[],
  map: MapConfig,
): { columns: Column[]; writeRow: RowMapper } | undefined {
  const keptColumns = kept.map((at) => shape.columns[at]!);
  // Under a pattern, a table may lack a column. One that the map drops must not come back this way.
  const sources = (names: string[]) => [...new Set(names.flatMap((name) => findColumn(keptColumns, name) ?? []))];
  const origin = new ChangeOrigin();
  const images = [
    ...sources(map.beforeImages).map((column) => beforeImage(column, shape.columns.indexOf(column))),
    ...sources(map.changeIndicators).map((column) => changeIndicator(shape, column, shape.columns.indexOf(column))),
  ];
  const additions = [...[...new Set(map.include)].map((name) => captureColumn(shape, name, origin)), ...images];
  if (additions.length === 0) return undefined;
  requireRoom(shape, keptColumns, additions, images[0]);

  const cells = { before: cellOffsets(shape.columns.length), after: cellOffsets(shape.columns.length) };
  let lastUow: Uow | undefined;
  const writeRow: RowMapper = (out, change, side, uow) => {
    if (change[side] === NO_ROW) return;
    const { bytes } = change;
    const own = cells[side];
    locateCells(bytes, change[side], own);
    out.uint16(kept.length + additions.length);
    for (const column of kept) out.copy(bytes, own[column], own[column + 1]);
    if (change.kind === RecordKind.Update && side === 'before') return additions.forEach(() => out.uint8(Tag.Absent));
    if (map.include.length > 0) {
      if (lastUow !== (lastUow = uow())) origin.beginDecoded(lastUow);
      origin.moveTo(change.index);
    }
    // An update that is delivered as a delete and an insert still has both rows.
    const compared = images.length > 0 && change.before !== NO_ROW && change.after !== NO_ROW;
    const other = side === 'before' ? 'after' : 'before';
    if (compared) locateCells(bytes, change[other], cells[other]);
    for (const { write } of additions) write(out, change, compared ? cells.before : undefined, cells.after);
  };
  return { columns: additions.map(({ column }) => column), writeRow };
}

function requireRoom(shape: TableShape, kept: Column[], additions: Addition[], firstImage?: Addition): void {
  const start = `The extraction map of ${qualifiedName(shape)} adds`;
  const clash = additions.find(({ column }) => kept.some(({ name }) => name === column.name));
  if (clash) {
    const { name } = clash.column;
    throw new TailraceError('shape-mismatch', `${start} ${name}, which the table has.`, `Add ${name} to its \`drop\`.`);
  }
  if (!firstImage || shape.fullImages) return;
  throw new TailraceError(
    'prerequisite',
    `${start} ${firstImage.column.name}, but the table's old rows are not logged.`,
    'Capture full row images: `replicaIdentity: full` for the table, and both images for the group.',
  );
}
