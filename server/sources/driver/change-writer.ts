import { type Operation, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { type ByteWriter, writeText, writeUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, type CellValue, Tag } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { Unreadable } from './canonical';
import { placed } from './faults';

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

/** Puts hex digits at the start of a token. It runs for each UOW, where `Buffer.write` would cost more. */
export function writeHex(token: Buffer, hex: string): Buffer {
  for (let at = 0; at < hex.length; at += 2) {
    token[at >> 1] = (nibbleOf(hex.charCodeAt(at)) << 4) | nibbleOf(hex.charCodeAt(at + 1));
  }
  return token;
}

const nibbleOf = (code: number) => (code & 15) + 9 * (code >> 6);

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
    const length = writeText(bytes, start, value);
    // UTF-8 has no form for half of a surrogate pair, and Node would put U+FFFD in its place.
    if (length > count && /\p{Surrogate}/u.test(value)) {
      throw placed(new Unreadable('it holds half of a UTF-16 pair'), shape, `in ${shape.columns[column]!.name}`);
    }
    bytes[out.length] = Tag.Value;
    writeUint32(bytes, out.length + 1, length);
    out.length = start + length;
  }
}
