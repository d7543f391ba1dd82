import { isChange, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import type { TableShape } from '@/server/changes/table';
import { type CompiledMapping, compileMapping, type TableMapping } from '@/server/mapping/extraction-map';
import { BlockRewriter } from '@/server/pipeline/block-rewriter';
import { extractionMap } from '@/server/schemas/extraction-map';
import { transformConfig } from '@/server/schemas/mapping';
import { type Change, decode, insert, type Row, TestStream } from '@/tests/support/blocks';

export const MASK_KEY = 'a key of sixteen or more';

export function mappingOf(transform: object, map: object = {}): TableMapping {
  const parsed = { ...transformConfig.parse(transform), maskKey: MASK_KEY };
  return { map: { ...extractionMap.parse(map), dropIds: [], transform: parsed } };
}

export const compile = (shape: TableShape, transform: object, map?: object) =>
  compileMapping(shape, mappingOf(transform, map));

/** What the target gets for one UOW of these changes. */
export function mapChanges({ shape, mapper }: CompiledMapping, ...changes: Change[]) {
  const [cursor, rewriter] = [new BlockCursor(), new BlockRewriter()];
  let uow;
  for (const { bytes } of new TestStream().uow(...changes).take()) {
    for (cursor.open(bytes); cursor.next();) {
      if (cursor.kind === RecordKind.Begin) uow = cursor.readUow();
      if (cursor.kind === RecordKind.Shape) rewriter.shape(cursor.handle, shape);
      else if (!isChange(cursor.kind)) rewriter.keep(bytes, cursor.start, cursor.end);
      else if (!mapper || mapper.accept(cursor)) rewriter.change(cursor, mapper, () => uow);
    }
  }
  return decode([rewriter.take()]).changes.map(({ table: _table, ...change }) => change);
}

/** The expression's value for each row, and its type. */
export function evaluate(shape: TableShape, value: string, ...rows: Row[]) {
  const mapping = compile(shape, { columns: { result: { value } } });
  const values = mapChanges(mapping, ...rows.map((row) => insert(shape, row))).map(({ after }) => after!.result);
  return { values, type: mapping.shape.columns.at(-1)!.nativeType };
}
