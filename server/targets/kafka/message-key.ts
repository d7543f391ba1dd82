import { ByteWriter, readUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { debeziumKey } from '@/server/targets/formats/debezium-messages';
import type { Message } from '@/server/targets/formats/template';
import { writeVarBytes } from './record-batch';
import type { PublisherSpec } from './settings';
import { debeziumOptionsOf } from './table-format';

/** Returns a message's key, which holds until the next call. */
export type KeyWriter = (message: Message) => ByteWriter | null;

const BACKSLASH = 0x5c;
const NULL_TEXT = Buffer.from('\\N');
const text = new ByteWriter(256);
const framed = new ByteWriter(256);

/** `prefix` frames the key as an Avro string for a Schema Registry. A message with no row has its table's name. */
export function keyWriterOf(spec: PublisherSpec, shape: TableShape, columns: number[], prefix?: Buffer): KeyWriter {
  if (spec.key === 'none') return () => null;
  if (spec.format === 'debezium') {
    const { write } = debeziumKey(shape, columns, debeziumOptionsOf(spec));
    return (message) => {
      if (!message.row || columns.length === 0) return null;
      text.length = 0;
      write(text, message);
      return text;
    };
  }
  const table = Buffer.from(qualifiedName(shape));
  const delimiter = spec.keyDelimiter.charCodeAt(0);
  const withTable = spec.key === 'table-and-primary-key';
  const byRow = spec.key !== 'table' && columns.length > 0;
  return ({ bytes, row }) => {
    text.length = 0;
    if (!row || !byRow || withTable) text.copy(table);
    for (let at = 0; row && byRow && at < columns.length; at++) {
      if (at > 0 || withTable) text.uint8(delimiter);
      writePart(bytes, row[columns[at]!]!, columns.length > 1 ? delimiter : undefined);
    }
    if (!prefix) return text;
    framed.length = 0;
    framed.copy(prefix);
    writeVarBytes(framed, text.bytes, text.length);
    return framed;
  };
}

/** Among several parts, the delimiter is escaped, so that different rows never share a key. */
function writePart(bytes: Buffer, cell: number, delimiter: number | undefined): void {
  if (bytes[cell] !== Tag.Value) return text.copy(NULL_TEXT);
  const start = cell + CELL_HEADER_BYTES;
  const end = start + readUint32(bytes, cell + 1);
  if (delimiter === undefined) return text.copy(bytes, start, end);
  for (let at = start; at < end; at++) {
    if (bytes[at] === delimiter || bytes[at] === BACKSLASH) text.uint8(BACKSLASH);
    text.uint8(bytes[at]!);
  }
}
