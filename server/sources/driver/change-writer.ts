import { type Operation, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { type ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, type CellValue, Tag } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { Unreadable } from './canonical';
import { placed } from './faults';

/** Below this, a loop beats the call into `Buffer.write`. */
const SHORT_TEXT = 32;

/** A table as a stream carries it. */
export interface Route {
  handle: number;
  shape: TableShape;
}

/** Writes changes whose rows are canonical values. The owner writes the boundaries through `builder`. */
export class ChangeWriter {
  readonly builder = new BlockBuilder();
  readonly #announced: TableShape[] = [];

  announce({ handle, shape }: Route): void {
    if (this.#announced[handle] !== shape) this.builder.shape(handle, (this.#announced[handle] = shape));
  }

  write(route: Route, operation: Operation, before: CellValue[] | undefined, after: CellValue[] | undefined): void {
    const { builder } = this;
    const { shape } = route;
    this.announce(route);
    if (before && !shape.fullImages && shape.key.length > 0) {
      const old = before;
      const sameKey = operation === RecordKind.Update && shape.key.every((at) => old[at] === after![at]);
      before = sameKey ? undefined : old.map((value, at) => (shape.key.includes(at) ? value : undefined));
    }
    builder.startChange(operation, route.handle);
    if (before) writeCells(builder.out, before, shape);
    builder.startAfter();
    if (after) writeCells(builder.out, after, shape);
    builder.endChange();
  }
}

function writeCells(out: ByteWriter, values: CellValue[], shape: TableShape): void {
  out.uint16(values.length);
  for (let column = 0; column < values.length; column++) {
    const value = values[column];
    if (typeof value !== 'string') {
      out.uint8(value === null ? Tag.Null : Tag.Absent);
      continue;
    }
    const count = value.length;
    const bytes = out.reserve(CELL_HEADER_BYTES + count * 3);
    const start = out.length + CELL_HEADER_BYTES;
    let length = 0;
    if (count < SHORT_TEXT) {
      for (let code; length < count && (code = value.charCodeAt(length)) < 0x80;) bytes[start + length++] = code;
    }
    if (length < count) length = bytes.write(value, start);
    // UTF-8 has no form for half of a surrogate pair, and Node would put U+FFFD in its place.
    if (length > count && /\p{Surrogate}/u.test(value)) {
      throw placed(new Unreadable('it holds half of a UTF-16 pair'), shape, `in ${shape.columns[column]!.name}`);
    }
    bytes[out.length] = Tag.Value;
    writeUint32(bytes, out.length + 1, length);
    out.length = start + length;
  }
}
