import type { ResultSetHeader } from 'mysql2';
import { hasErrno } from '@/server/databases/mysql/errors';
import type { MysqlSession } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { Field } from './fields';

/** What the server allows for sending rows. */
export interface Transport {
  localInfile: boolean;
  maxPacketBytes: number;
  /** It reads some numbers in JSON wrongly. */
  misreadsJson: boolean;
}

/** Deprecations, and notes on statement-based logging: none says anything about a value. */
const HARMLESS_WARNINGS = [1287, 1592, 1681];
/** Refused values whose SQLSTATE is the general one. */
const REFUSALS = [1267, 1300, 1301, 1411, 1525, 1526, 3643, 3854, 3988];
const LOCAL_INFILE_OFF = [1148, 3948, 4166];
const FILE_PACKET_BYTES = 256 << 10;
const PACKET_HEADER_BYTES = 64;

/** Runs statements that write rows, and fails any that the server did not carry out exactly. */
export class StrictSession {
  constructor(
    readonly session: MysqlSession,
    readonly transport: Transport,
  ) {}

  /** Returns how many rows it matched. */
  async write(sql: string): Promise<number> {
    const { maxPacketBytes } = this.transport;
    // The server would drop the connection, which looks like a fault that passes.
    if (3 * sql.length > maxPacketBytes / 2 && Buffer.byteLength(sql) + PACKET_HEADER_BYTES > maxPacketBytes) {
      throw new TailraceError(
        'change-refused',
        `its statement is larger than the server's max_allowed_packet of ${maxPacketBytes} bytes.`,
        'Raise max_allowed_packet or turn local_infile on, then start the extraction again.',
      );
    }
    return this.#checked(this.session.run(sql));
  }

  /** Inserts the chunks of a `RowText` into the quoted table's columns, and returns how many rows it took. */
  async fill(
    table: string,
    columns: { name: string; field?: Field }[],
    chunks: Buffer[],
    asFile: boolean,
  ): Promise<number> {
    if (!asFile) {
      const insert = `INSERT INTO ${table} (${columns.map(({ name }) => name).join(', ')}) VALUES `;
      let rows = 0;
      for (const chunk of chunks) rows += await this.write(insert + chunk.toString());
      return rows;
    }
    const targets = columns.map(({ name, field }, at) => (field?.decode ? `@v${at}` : name));
    const decoded = columns.flatMap(({ name, field }, at) =>
      field?.decode ? `${name} = ${field.decode(`@v${at}`)}` : [],
    );
    const sql = `LOAD DATA LOCAL INFILE 'rows' INTO TABLE ${table} CHARACTER SET utf8mb4 (${targets.join(', ')})
                 ${decoded.length > 0 ? `SET ${decoded.join(', ')}` : ''}`;
    return this.#checked(this.session.loadData(sql, packets(chunks)));
  }

  /** `LOAD DATA LOCAL` cuts values and skips duplicates with only a warning, even in strict mode. */
  async #checked(statement: Promise<ResultSetHeader>): Promise<number> {
    const { affectedRows, warningStatus } = await statement.catch((error) => {
      // The next connection finds it off, and sends INSERTs.
      if (hasErrno(error, ...LOCAL_INFILE_OFF)) throw new TailraceError('busy', 'local_infile has been turned off.');
      if (!(error instanceof TailraceError) || !(error.code === 'change-refused' || hasErrno(error, ...REFUSALS)))
        throw error;
      throw new TailraceError('change-refused', `${error.message}.`);
    });
    if (warningStatus === 0) return affectedRows;
    const warnings = await this.session.query<{ Code: number; Message: string }>('SHOW WARNINGS');
    const harmful = warnings.find(({ Code }) => !HARMLESS_WARNINGS.includes(Code));
    if (!harmful && warnings.length >= warningStatus) return affectedRows;
    throw new TailraceError('change-refused', `MySQL: ${harmful?.Message ?? 'it gave a warning'}.`);
  }
}

function* packets(chunks: Buffer[]): Generator<Buffer> {
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += FILE_PACKET_BYTES) yield chunk.subarray(at, at + FILE_PACKET_BYTES);
  }
}
