import mssql from 'mssql';
import type { Connection } from 'tedious';
import { type Address, tlsOf, unsupportedTls } from '@/server/sources/driver/address';
import type { Cell, Session, Values } from '@/server/sources/driver/session';
import { sizeOf } from '@/server/sources/driver/tables';
import { translateError } from './errors';

const BATCH_BYTES = 2 << 20;
const PACKET_BYTES = 16_384;

function configOf(address: Address): mssql.config {
  const { host, port, user, password, database, parameters } = address;
  const tls = tlsOf(address);
  if (tls?.rejectUnauthorized && tls.checkServerIdentity) {
    throw unsupportedTls('SQL Server', address, 'verify-full, disable, or require with no sslrootcert');
  }
  return {
    server: host,
    port,
    user,
    password,
    database,
    domain: parameters.get('domain') ?? undefined,
    connectionTimeout: address.connectTimeoutSeconds * 1000,
    requestTimeout: 0,
    pool: { min: 1, max: 1 },
    options: {
      appName: 'tailrace',
      encrypt: tls !== undefined,
      trustServerCertificate: tls?.rejectUnauthorized === false,
      cryptoCredentialsDetails: { ca: tls?.ca },
      packetSize: PACKET_BYTES,
    },
  };
}

/** A pool of one. It would replace a lost connection in silence, and a load's snapshot with it, so a loss ends it. */
export async function connectSqlServer(address: Address): Promise<Session> {
  let connection: Connection | undefined;
  let [probing, lost] = [true, false];
  const config = {
    ...configOf(address),
    validateConnection: false,
    beforeConnect(opened: Connection) {
      if (probing) return;
      lost ||= connection !== undefined;
      connection = opened.once('end', () => (lost = true));
    },
  };
  const pool = new mssql.ConnectionPool(config).on('error', () => (lost = true));
  const fail = (error: unknown): never => {
    throw translateError(error, address);
  };
  const requireSame = () => lost && fail(new Error('the connection was lost'));
  // The pool tries a connection and throws it away. The one that it keeps comes with the first statement.
  await pool.connect().catch(fail);
  probing = false;
  await pool.batch('SET NOCOUNT ON').catch(async (error) => {
    await pool.close().catch(() => undefined);
    fail(error);
  });

  /** A statement with no values goes as a batch, so that what it sets or begins outlasts it. */
  function send<Row>(request: mssql.Request, sql: string, values: Values | undefined) {
    requireSame();
    for (const [name, value] of Object.entries(values ?? {})) {
      request.input(
        name,
        typeof value === 'string' ? mssql.NVarChar : typeof value === 'number' ? mssql.Int : mssql.VarBinary,
        value,
      );
    }
    return values ? request.query<Row>(sql) : request.batch<Row>(sql);
  }

  return {
    async query<Row>(sql: string, values?: Values) {
      const result = await send<Row>(pool.request(), sql, values).catch(fail);
      requireSame();
      return (result.recordset as Row[] | undefined) ?? [];
    },
    async *batches(sql, values) {
      const request = Object.assign(pool.request(), { stream: true, arrayRowMode: true });
      let [rows, bytes, done] = [[] as Cell[][], 0, false];
      let failure: unknown;
      let wake = () => {};
      const end = (error?: unknown) => {
        failure ??= error;
        done = true;
        wake();
      };
      const onLoss = () => end(new Error('the connection was lost'));
      request.on('row', (row: Cell[]) => {
        rows.push(row);
        if ((bytes += sizeOf(row)) < BATCH_BYTES) return;
        request.pause();
        wake();
      });
      request.on('error', (error: unknown) => (failure ??= error)).on('done', () => end());
      connection!.once('end', onLoss);
      try {
        send(request, sql, values).catch(end);
        while (!done || rows.length > 0 || failure) {
          if (!done && bytes < BATCH_BYTES) await new Promise<void>((resolve) => (wake = resolve));
          if (failure) fail(failure);
          requireSame();
          const batch = rows;
          [rows, bytes] = [[], 0];
          if (!done) request.resume();
          if (batch.length > 0) yield batch;
        }
      } finally {
        connection!.off('end', onLoss);
      }
    },
    async close() {
      lost = true;
      connection?.close();
      // The pool waits for a request that was cut short, which may never report back.
      pool.close().catch(() => undefined);
    },
  };
}
