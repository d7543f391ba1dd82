import { ByteWriter } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, cellEnd, Tag } from '@/server/changes/row';
import type { Column } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { DataMapConfig } from '@/server/schemas/data-map';
import { decodeBinary } from '@/server/targets/formats/binary-values';
import { NO_CHARACTER } from './code-page';
import { fillCells, RecordDecoder } from './decoder';

export { BadRecord } from './faults';

export interface CompiledDataMap {
  /** The leaf fields, in layout order. */
  columns: Column[];
  /** Whether two of them, by their places, can be read from the same bytes. */
  mayOverlap(a: number, b: number): boolean;
  /** Appends a cell for each column, from the cell whose tag is at `cell`. Throws BadRecord. */
  writeCells(out: ByteWriter, bytes: Buffer, cell: number): void;
}

type ValueSplitter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export function compileDataMap(config: DataMapConfig, column: Column): CompiledDataMap {
  const { kind } = column.type;
  if (kind !== 'text' && kind !== 'binary') {
    throw new TailraceError(
      'shape-mismatch',
      `A data map cannot split ${column.name}, which is ${column.nativeType}.`,
      'Name a text or binary column.',
    );
  }
  const decoder = new RecordDecoder(config);
  const split = kind === 'text' ? textSplitter(decoder) : binarySplitter(decoder);
  return {
    columns: decoder.fields.map(({ name, type, declared }) => ({
      id: 0,
      name: config.prefix + name,
      type,
      nativeType: declared,
      nullable: true,
    })),
    mayOverlap: (a, b) => decoder.mayOverlap(a, b),
    writeCells(out, bytes, cell) {
      if (bytes[cell] === Tag.Value) split(out, bytes, cell + CELL_HEADER_BYTES, cellEnd(bytes, cell));
      else fillCells(out, bytes[cell]!, decoder.fields.length);
    },
  };
}

function binarySplitter(decoder: RecordDecoder): ValueSplitter {
  const record = new ByteWriter();
  return (out, bytes, start, end) => {
    record.discard(record.length);
    decodeBinary(record, bytes, start, end);
    decoder.write(out, record.bytes, 0, record.length);
  };
}

/** A text column's value comes as UTF-8, and is turned back into the bytes that the copybook describes. */
function textSplitter(decoder: RecordDecoder): ValueSplitter {
  const { family, characters } = decoder.page;
  if (family === 'utf8') return (out, bytes, start, end) => decoder.writePadded(out, bytes, start, end);
  const byteOf = new Int16Array(0x10000).fill(-1);
  for (let byte = 0; byte < 256; byte++)
    if (characters[byte] !== NO_CHARACTER) byteOf[characters.charCodeAt(byte)] = byte;
  const record = new ByteWriter();
  return (out, bytes, start, end) => {
    record.discard(record.length);
    const target = record.reserve(end - start);
    let foreign: number[] | undefined;
    let length = 0;
    while (start < end) {
      let code = bytes[start++]!;
      if (code >= 0x80) {
        code &= code < 0xe0 ? 0x1f : code < 0xf0 ? 0x0f : 0x07;
        while (start < end && bytes[start]! >> 6 === 2) code = (code << 6) | (bytes[start++]! & 0x3f);
      }
      const byte = byteOf[code] ?? -1;
      if (byte < 0 && length < decoder.maxBytes) (foreign ??= []).push(length);
      target[length++] = byte < 0 ? decoder.page.zero : byte;
    }
    record.length = length;
    decoder.writePadded(out, target, 0, length, foreign);
  };
}
