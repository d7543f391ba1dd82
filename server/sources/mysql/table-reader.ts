import { type Block, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { Tag } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { CatalogColumn, CatalogTable } from '@/server/databases/mysql/catalog';
import { PacketStream } from '@/server/databases/mysql/packets';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { FieldReader, hasBit } from './binlog/field-reader';
import { endCell, startCell } from './binlog/rows';
import { Inexact, inexactValue } from './faults';
import { charsetNamed } from './values/charsets';
import * as numbers from './values/numbers';
import * as strings from './values/strings';
import * as times from './values/times';
import type { ValueWriter } from './values/writer';

/** Text comes in each column's own character set, and goes through the same code as the binlog's. */
export const RAW_RESULTS = { character_set_results: 'NULL' };

const Command = { Prepare: 0x16, Execute: 0x17, Close: 0x19 };
/** No cursor, and one iteration. */
const EXECUTE_OPTIONS = Buffer.from([0, 1, 0, 0, 0]);
const RESERVED_NULL_BITS = 2;

/** Reads tables through prepared statements, whose binary rows keep floats exact. It takes over an idle session. */
export class TableReader {
  readonly #packets: PacketStream;
  #midway = false;

  constructor(readonly session: MysqlSession) {
    this.#packets = new PacketStream(session);
  }

  async *read(table: CatalogTable, shape: TableShape, condition: string): AsyncGenerator<Block> {
    if (this.#midway)
      throw new TailraceError('internal', 'A lane of the load was used again before its part had been read.');
    this.#midway = true;
    const packets = this.#packets;
    const columns = shape.columns.map(({ name }) => table.columns.find((column) => column.name === name)!);
    const formats = columns.map(resultFormat);
    const selected = columns.map(({ name, dataType }) => {
      const disguised = strings.DISGUISED_TYPES.get(dataType);
      return disguised ? `CAST(${quoteName(name)} AS BINARY(${disguised.length}))` : quoteName(name);
    });
    packets.send(
      Command.Prepare,
      Buffer.from(`SELECT ${selected.join(', ')} FROM ${quoteTable(table)} WHERE ${condition}`),
    );
    await packets.read();
    const statement = Buffer.from(packets.bytes.subarray(packets.start + 1, packets.start + 5));
    await this.#skipColumns();
    packets.send(Command.Execute, Buffer.concat([statement, EXECUTE_OPTIONS]));
    await this.#skipColumns();

    const builder = new BlockBuilder();
    builder.shape(0, shape);
    while (!copyRows(packets, builder, shape, formats)) {
      yield* builder.ready.splice(0);
      await packets.fill();
    }
    packets.send(Command.Close, statement);
    this.#midway = false;
    builder.finish();
    yield* builder.ready;
  }

  async #skipColumns(): Promise<void> {
    do await this.#packets.read();
    while (!this.#packets.isEnd);
  }
}

/** A `size` of 0 means that each value gives its own. */
interface ResultFormat {
  size: number;
  write: ValueWriter;
}

const INTEGER_BYTES: Record<string, number> = { tinyint: 1, smallint: 2, year: 2, mediumint: 4, int: 4, bigint: 8 };
const WRITERS: Record<string, ValueWriter> = {
  decimal: numbers.writeDecimalText,
  date: times.writeResultDate,
  time: times.writeResultTime,
  datetime: times.writeResultDatetime,
  timestamp: times.writeResultTimestamp,
};

function resultFormat({ dataType, type, unsigned = false, length = 0, charset }: CatalogColumn): ResultFormat {
  const size = INTEGER_BYTES[dataType];
  if (size) return { size, write: numbers.integerWriter(size, unsigned) };
  if (dataType === 'float') return { size: 4, write: numbers.writeFloat };
  if (dataType === 'double') return { size: 8, write: numbers.writeDouble };
  if (dataType === 'bit') return { size: 0, write: numbers.bitsWriter(length) };
  if (type.kind === 'binary') return { size: 0, write: strings.writeBinary };
  const write =
    WRITERS[dataType] ?? strings.DISGUISED_TYPES.get(dataType)?.write ?? charsetNamed(charset ?? 'utf8mb4').write;
  return { size: 0, write };
}

/** Returns true once the result has ended. */
function copyRows(packets: PacketStream, builder: BlockBuilder, shape: TableShape, formats: ResultFormat[]): boolean {
  const { out } = builder;
  const fields = new FieldReader(packets.bytes);
  const { bytes } = fields;
  let column = 0;
  try {
    while (packets.next()) {
      if (packets.isEnd) return true;
      const nulls = packets.start + 1;
      fields.at = nulls + ((formats.length + RESERVED_NULL_BITS + 7) >> 3);
      builder.startChange(RecordKind.Insert, 0);
      builder.startAfter();
      out.uint16(formats.length);
      for (column = 0; column < formats.length; column++) {
        if (hasBit(bytes, nulls, column + RESERVED_NULL_BITS)) {
          out.uint8(Tag.Null);
          continue;
        }
        const { size, write } = formats[column]!;
        const cell = startCell(out);
        write(out, bytes, fields.skip(size || fields.packed()), fields.at);
        endCell(out, cell);
      }
      builder.endChange();
    }
    return false;
  } catch (error) {
    throw error instanceof Inexact ? inexactValue(qualifiedName(shape), shape.columns[column]!.name, error) : error;
  }
}
