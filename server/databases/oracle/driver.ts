import oracledb from 'oracledb';
import type { Cell, Session } from '@/server/sources/driver/session';
import { connectionAttributes, type OracleAddress } from './connection-url';
import { translateError } from './errors';

const FETCH_ROWS = 2000;
/** A LOB can be of any size. */
const FETCH_LOB_ROWS = 16;

function fetchWholeLobs({ dbType }: oracledb.Metadata<unknown>): oracledb.FetchTypeResponse | undefined {
  const converter = (value: unknown) => value;
  if (dbType === oracledb.DB_TYPE_BLOB) return { type: oracledb.DB_TYPE_RAW, converter };
  const isText = dbType === oracledb.DB_TYPE_CLOB || dbType === oracledb.DB_TYPE_NCLOB;
  return isText ? { type: oracledb.DB_TYPE_VARCHAR, converter } : undefined;
}

/** In Thin mode, which needs no Oracle client. */
export async function connectOracle(address: OracleAddress): Promise<Session> {
  const fail = (error: unknown): never => {
    throw translateError(error, address);
  };
  const connection = await oracledb.getConnection(connectionAttributes(address)).catch(fail);
  let running = 0;
  const run = <Result>(call: Promise<Result>) => (running++, call.catch(fail).finally(() => running--));

  return {
    async query<Row>(sql: string, values = {}) {
      const { rows } = await run(connection.execute<Row>(sql, values, { outFormat: oracledb.OUT_FORMAT_OBJECT }));
      return rows ?? [];
    },
    async *batches(sql, values = {}) {
      const size = sql.includes('DBMS_LOB.GETLENGTH(') ? FETCH_LOB_ROWS : FETCH_ROWS;
      const options = { resultSet: true, fetchArraySize: size, fetchTypeHandler: fetchWholeLobs };
      const cursor = (await run(connection.execute<Cell[]>(sql, values, options))).resultSet!;
      for (let rows; (rows = await run(cursor.getRows(size))).length > 0;) yield rows;
      await run(cursor.close());
    },
    async close() {
      if (running > 0) await connection.break().catch(() => undefined);
      await connection.close().catch(() => undefined);
    },
  };
}
