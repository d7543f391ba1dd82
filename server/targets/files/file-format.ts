import { randomBytes } from 'node:crypto';
import { ByteWriter } from '@/server/changes/byte-writer';
import { deliveredName, qualifiedName, type TableShape } from '@/server/changes/table';
import type { FileOptions } from '@/server/schemas/file-options';
import { AVRO_ENCODINGS } from '@/server/targets/formats/avro-encoding';
import { avroFormat } from '@/server/targets/formats/avro-messages';
import { structureOf } from '@/server/targets/formats/structure';
import type { MessageFormat } from '@/server/targets/formats/template';
import { csvFormat, jsonLinesFormat } from './text-formats';

/** How the files of one table shape are written. */
export interface FileFormat {
  header: Buffer;
  write: MessageFormat['write'];
  /** Its schema or its field names, for people. */
  describe(): string;
  /** What surrounds a run of rows, if anything does. */
  frame?: (rows: number, bytes: number) => [before: Buffer, after: Buffer];
}

export function fileFormat(shape: TableShape, options: FileOptions): FileFormat {
  return { avro: avroContainerFormat, csv: csvFormat, jsonl: jsonLinesFormat }[options.format](shape, options);
}

const { binary } = AVRO_ENCODINGS;
const SYNC_MARKER_BYTES = 16;

/** An object container file of the Publisher's flat records. */
function avroContainerFormat(shape: TableShape, { types }: FileOptions): FileFormat {
  const named = deliveredName(shape);
  const table = { path: [named.schema, named.name], mapName: qualifiedName(named), structure: structureOf(shape) };
  const options = { format: 'flat', encoding: 'binary', binary: 'bytes', wrapper: false, beforeImages: true } as const;
  const format = avroFormat(shape, table, { ...options, types });
  const marker = randomBytes(SYNC_MARKER_BYTES);
  const metadata = Object.entries({ 'avro.schema': JSON.stringify(format.schema), 'avro.codec': 'null' });

  const out = new ByteWriter();
  out.text('Obj\x01');
  binary.integer(out, metadata.length);
  for (const text of metadata.flat()) binary.string(out, Buffer.from(text), 0, Buffer.byteLength(text));
  binary.integer(out, 0);
  out.copy(marker);
  return {
    header: out.take(),
    write: (rows, message) => format.write(rows, message),
    describe: () => JSON.stringify(format.schema, null, 2),
    frame(rows, bytes) {
      binary.integer(out, rows);
      binary.integer(out, bytes);
      return [out.take(), marker];
    },
  };
}
