import { type Operation, RecordKind } from '@/server/changes/block';
import type { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { Tag } from '@/server/changes/row';
import { type Column, OWN_TABLE_PREFIX, type TableShape } from '@/server/changes/table';
import type { GeneratedName, MapConfig } from '@/server/schemas/extraction-map';
import type { ChangeOrigin, Span } from './change-origin';
import { writeCell } from './expressions/cells';
import { nativeTypeOf } from './expressions/type-names';
import type { InputRow, Inputs } from './inputs';
import type { Output } from './outputs';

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
  return id === 0 && (/^DTL__(CAPX|BI_|CI_)/.test(name) || name.startsWith(OWN_TABLE_PREFIX));
}

/** The record that is being written. */
export interface Emission {
  /** What happened to the row, as the target is to see it. */
  action: Operation;
  origin: ChangeOrigin;
  /** It comes from a snapshot. */
  loaded: boolean;
  /** It is the insert that follows the delete of the same change. */
  second: boolean;
  /** An update's rows, if it has both and the filter passes both. */
  compared: { before: InputRow; after: InputRow } | undefined;
}

/** A generated column, and what appends its cell. */
export interface Addition {
  column: Column;
  write: (out: ByteWriter, emission: Emission) => void;
}

export function newColumn({ database }: TableShape, name: string, type: ColumnType): Column {
  return { id: 0, name, type, nativeType: nativeTypeOf(type, database), nullable: true };
}

function captureColumn(shape: TableShape, name: GeneratedName): Addition {
  const { type, read } = GENERATED_COLUMNS[name];
  return {
    column: newColumn(shape, name, type),
    write(out, { action, origin }) {
      if (name === 'DTL__CAPXACTION') return writeCell(out, ACTIONS[action]);
      const value = read?.(origin);
      if (!value?.length) return out.uint8(Tag.Null);
      if (type.kind === 'binary') return writeCell(out, `\\x${value.bytes.toString('hex', 0, value.length)}`);
      out.uint8(Tag.Value);
      out.uint32(value.length);
      out.copy(value.bytes, 0, value.length);
    },
  };
}

/** Written as the column itself is, so that a mask covers it too. */
function beforeImage({ column, write }: Output): Addition {
  return {
    column: { ...column, id: 0, name: `DTL__BI_${column.name}`, nullable: true },
    write: (out, { compared }) => (compared ? write(out, compared.before) : out.uint8(Tag.Null)),
  };
}

function changeIndicator(shape: TableShape, { column, input }: Output): Addition {
  const at = input!.cell;
  return {
    column: newColumn(shape, `DTL__CI_${column.name}`, TEXT),
    write(out, { compared }) {
      if (!compared) return out.uint8(Tag.Null);
      const [{ bytes, cells }, old] = [compared.after, compared.before];
      const same = bytes.compare(old.bytes, old.cells[at], old.cells[at + 1], cells[at], cells[at + 1]) === 0;
      writeCell(out, same || bytes[cells[at]!] === Tag.Absent ? 'N' : 'Y');
    },
  };
}

/** The columns that a map adds after the `outputs`. */
export function generatedColumns(inputs: Inputs, outputs: Output[], map: MapConfig): Addition[] {
  const { shape } = inputs;
  // Under a pattern, a table may lack a column. One that is dropped must not come back this way.
  const named = (names: string[]) =>
    [...new Set(names.flatMap((name) => inputs.find(name) ?? []))].flatMap(
      (found) => outputs.find(({ input }) => input === found) ?? [],
    );
  const images = [
    ...named(map.beforeImages).map(beforeImage),
    ...named(map.changeIndicators).map((output) => changeIndicator(shape, output)),
  ];
  if (images[0] && !shape.fullImages) throw inputs.needsWholeRows(`adds ${images[0].column.name}`);
  return [...[...new Set(map.include)].map((name) => captureColumn(shape, name)), ...images];
}
