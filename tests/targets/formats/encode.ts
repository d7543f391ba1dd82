import { ByteWriter } from '@/server/changes/byte-writer';
import { cellOffsets, locateCells, writeRow } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { ChangeOrigin } from '@/server/mapping/change-origin';
import { avroFormat } from '@/server/targets/formats/avro-messages';
import type { AvroOptions } from '@/server/targets/formats/avro-schemas';
import { structureOf } from '@/server/targets/formats/structure';
import type { Message } from '@/server/targets/formats/template';

export const OPTIONS: AvroOptions = {
  format: 'flat',
  encoding: 'binary',
  wrapper: false,
  beforeImages: true,
  types: 'text',
  binary: 'bytes',
};
const ORIGIN = { position: '01', index: 0, restart: 'AA', id: '7', user: '', commitTimeUs: 1_704_067_200_000_123n };

export function tableOf(shape: TableShape, mapName = `d8shop.${shape.name}`) {
  return { path: ['tailrace', shape.name], mapName, structure: structureOf(shape) };
}

export function messageOf(shape: TableShape, { event, row, before, origin: uow = ORIGIN }): Message {
  const out = new ByteWriter();
  const [rowCells, beforeCells] = [row, before].map((image) => {
    if (!image) return undefined;
    const [start, cells] = [out.length, cellOffsets(shape.columns.length)];
    writeRow(
      out,
      shape.columns.map(({ name }) => (typeof image[name] === 'number' ? String(image[name]) : image[name])),
    );
    locateCells(out.bytes, start, cells);
    return cells;
  });
  const origin = new ChangeOrigin();
  origin.beginDecoded(uow);
  origin.moveTo(uow.index);
  return { event, origin, bytes: out.take(), row: rowCells, before: beforeCells };
}

/** One change as an Avro message, with its schema. */
export function encode(shape: TableShape, change, options = {}) {
  const { schema, write } = avroFormat(shape, tableOf(shape, change.mapName), { ...OPTIONS, ...options });
  const out = new ByteWriter(16);
  write(out, messageOf(shape, change));
  return { schema, bytes: out.take() };
}
