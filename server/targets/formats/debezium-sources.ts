import type { ByteWriter } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import type { ChangeOrigin, Span } from '@/server/mapping/change-origin';
import { jsonPiece, writeAscii, writeDigits, writeJsonString } from './json-text';
import { Event, type Piece, type Template } from './template';

/** The release whose messages these match. */
const VERSION = '3.7.1.Final';

/** What one of Debezium's connectors puts in `source`. */
interface Connector {
  name: string;
  /** Those after the common ones. Each is `name:type`, with `?` after it if optional. */
  fields: string;
  /** Writes the members after `table` that hold for a whole UOW. */
  writeUow(out: ByteWriter, origin: ChangeOrigin): void;
  layOutRest?(template: Template): void;
}

function writeOptional(out: ByteWriter, name: string, { bytes, length }: Span): void {
  writeAscii(out, `,"${name}":${length === 0 ? 'null' : ''}`);
  if (length > 0) writeJsonString(out, bytes, 0, length);
}

const nulls = (...names: string[]) => names.map((name) => `,"${name}":null`).join('');

function writeLsn(out: ByteWriter, { position }: ChangeOrigin): void {
  const lsn = position.toLowerCase().replace(/^(.{8})(.{8})/, '$1:$2:');
  writeAscii(out, `,"change_lsn":"${lsn}","commit_lsn":"${lsn}"`);
}

const LSN_FIELDS = 'schema:string table:string change_lsn:string? commit_lsn:string?';

const CONNECTORS: Record<TableShape['database'], Connector> = {
  postgres: {
    name: 'postgresql',
    fields: 'schema:string table:string txId:int64? lsn:int64? xmin:int64? origin:string? origin_lsn:int64?',
    writeUow(out, { uowId, position }) {
      writeAscii(out, uowId.length === 0 ? ',"txId":null' : ',"txId":');
      out.copy(uowId.bytes, 0, uowId.length);
      writeAscii(out, `,"lsn":${BigInt(`0x${position}`)}`);
    },
    layOutRest: (template) => template.constant(nulls('xmin', 'origin', 'origin_lsn')),
  },
  mysql: {
    name: 'mysql',
    fields: 'table:string? server_id:int64 gtid:string? file:string pos:int64 row:int32 thread:int64? query:string?',
    writeUow(out, { uowId }) {
      writeAscii(out, ',"server_id":0');
      writeOptional(out, 'gtid', uowId);
    },
    layOutRest(template) {
      template.constant(',"file":"","pos":0,"row":');
      template.computed((out, { index }) => writeDigits(out, index % 2 ** 31));
      template.constant(nulls('thread', 'query'));
    },
  },
  oracle: {
    name: 'oracle',
    fields:
      'schema:string table:string txId:string? scn:string? commit_scn:string? lcr_position:string? rs_id:string? ' +
      'ssn:int64? redo_thread:int32? user_name:string? redo_sql:string? row_id:string? commit_ts_ms:int64? ' +
      'start_scn:string? start_ts_ms:int64? txSeq:int64?',
    writeUow(out, { uowId, user, position, timeUs }) {
      const scn = BigInt(`0x${position.slice(0, 16)}`);
      writeOptional(out, 'txId', uowId);
      writeAscii(out, `,"scn":"${scn}","commit_scn":"${scn}"${nulls('lcr_position', 'rs_id', 'ssn', 'redo_thread')}`);
      writeOptional(out, 'user_name', user);
      writeAscii(out, `${nulls('redo_sql', 'row_id')},"commit_ts_ms":${Math.floor(timeUs / 1000)}`);
    },
    layOutRest: (template) => template.constant(nulls('start_scn', 'start_ts_ms', 'txSeq')),
  },
  sqlserver: {
    name: 'sqlserver',
    fields: `${LSN_FIELDS} event_serial_no:int64?`,
    writeUow: writeLsn,
    layOutRest(template) {
      template.constant(',"event_serial_no":');
      template.computed((out, { index }) => writeDigits(out, index + 1));
    },
  },
  db2: { name: 'db2', fields: LSN_FIELDS, writeUow: writeLsn },
};

const COMMON_FIELDS =
  'version:string connector:string name:string ts_ms:int64 snapshot db:string sequence:string? ts_us:int64? ts_ns:int64?';

/** The name and the fields of the `source` struct. */
export function sourceStruct({ database }: TableShape): { name: string; fields: string } {
  const { name, fields } = CONNECTORS[database];
  return { name: `io.debezium.connector.${name}.Source`, fields: `${COMMON_FIELDS} ${fields}` };
}

export function layOutSource(
  template: Template,
  shape: TableShape,
  event: Event,
  options: { name: string; database: string },
): void {
  const connector = CONNECTORS[shape.database];
  const hasSchemas = shape.database !== 'mysql';
  const member = (name: string, value: unknown): Piece => `,"${name}":${jsonPiece(value)}`;
  template.constant(`{"version":"${VERSION}"${member('connector', connector.name)}${member('name', options.name)}`);
  const database =
    member('snapshot', String(event === Event.Load)) + member('db', hasSchemas ? options.database : shape.schema);
  const table = (hasSchemas ? member('schema', shape.schema) : '') + member('table', shape.name);
  template.perUow((out, origin) => {
    const { timeUs } = origin;
    const sequence = shape.database === 'postgres' ? `"[null,\\"${BigInt(`0x${origin.position}`)}\\"]"` : 'null';
    writeAscii(out, `,"ts_ms":${Math.floor(timeUs / 1000)}${database},"sequence":${sequence}`);
    writeAscii(out, `,"ts_us":${timeUs},"ts_ns":${timeUs && `${timeUs}000`}${table}`);
    connector.writeUow(out, origin);
  });
  connector.layOutRest?.(template);
  template.constant('}');
}
