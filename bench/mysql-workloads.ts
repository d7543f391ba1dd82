import { type MysqlServer, startMysql } from '@/demo/servers/mysql';
import type { Bench } from './suite';

/** A backlog of changes in a source database, like its PostgreSQL namesake. */
export interface MysqlWorkload {
  name: string;
  tables: string[];
  /** Creates the tables, as they are before capture begins. */
  prepare(server: MysqlServer, database: string): Promise<void>;
  write(server: MysqlServer, database: string, changes: number): Promise<void>;
}

export async function startBenchMysql(bench: Bench, settings: Record<string, string> = {}): Promise<MysqlServer> {
  const server = await startMysql({
    durable: true,
    settings: { 'innodb-buffer-pool-size': '2G', 'innodb-redo-log-capacity': '1G', ...settings },
  });
  bench.onEnd(() => server.stop());
  return server;
}

/** Runs `body` `count` times inside the server, with `step` from 0 and no fsync, so that set-up is quick. */
export function repeatSql(count: number, body: string): string {
  const durability = (value: number) =>
    `SET GLOBAL sync_binlog = ${value}, GLOBAL innodb_flush_log_at_trx_commit = ${value}`;
  return `CREATE PROCEDURE work() BEGIN
       DECLARE step, a, t, b, d int DEFAULT 0;
       WHILE step < ${count} DO ${body}; SET step = step + 1; END WHILE;
     END;
     ${durability(0)}; CALL work(); ${durability(1)}; DROP PROCEDURE work`;
}

async function repeat(server: MysqlServer, database: string, count: number, body: string): Promise<void> {
  await server.query(database, repeatSql(count, body));
}

/** The numbers from 1 to `count`, as the column `n`. */
export function series(count: number): string {
  return `JSON_TABLE(CONCAT('[', REPEAT('0,', ${count} - 1), '0]'), '$[*]' COLUMNS (n FOR ORDINALITY)) series`;
}

const BULK_ROWS_PER_TRANSACTION = 100;

/** Inserts of 10 mixed columns, about 190 bytes, 100 to a transaction. */
export const bulk: MysqlWorkload = {
  name: 'bulk',
  tables: ['bulk'],
  async prepare(server, database) {
    await server.query(
      database,
      `CREATE TABLE bulk (id bigint PRIMARY KEY, account integer, amount decimal(14,2), settled boolean, at timestamp(6) NULL,
         day date, reference char(36), name varchar(40), note text, score double) CHARACTER SET utf8mb4`,
    );
  },
  write: (server, database, changes) =>
    repeat(
      server,
      database,
      Math.ceil(changes / BULK_ROWS_PER_TRANSACTION),
      `INSERT INTO bulk SELECT n, n % 100000, n * 1.37, n % 2 = 0, '2026-01-01' + INTERVAL n * 1234000 MICROSECOND,
         '2020-01-01' + INTERVAL n % 3000 DAY, BIN_TO_UUID(UNHEX(MD5(n))), CONCAT('customer ', n), REPEAT(MD5(n), 2), n / 7e0
       FROM (SELECT step * ${BULK_ROWS_PER_TRANSACTION} + n AS n FROM ${series(BULK_ROWS_PER_TRANSACTION)}) numbers
       WHERE n <= ${changes}`,
    ),
};

const ACCOUNTS = 100_000;

/** pgbench's standard transaction: three updates and an insert. */
export const oltp: MysqlWorkload = {
  name: 'OLTP',
  tables: ['accounts', 'tellers', 'branches', 'history'],
  async prepare(server, database) {
    const balances = (table: string, count: number) => `
      CREATE TABLE ${table} (id int PRIMARY KEY, branch int, balance int, filler char(84));
      INSERT INTO ${table} SELECT n, 1 + n % 10, 0, '' FROM ${series(count)};`;
    await server.query(
      database,
      `${balances('accounts', ACCOUNTS)} ${balances('tellers', 100)} ${balances('branches', 10)}
       CREATE TABLE history (id bigint PRIMARY KEY, teller int, branch int, account int, delta int, at datetime(6), filler char(22))`,
    );
  },
  write: (server, database, changes) =>
    repeat(
      server,
      database,
      Math.ceil(changes / 4),
      // An update that changes nothing is not logged, so the amount is never 0.
      `SET a = 1 + CRC32(step) % ${ACCOUNTS}, t = 1 + a % 100, b = 1 + a % 10, d = 2 * (step % 5000) - 4999;
       START TRANSACTION;
       UPDATE accounts SET balance = balance + d WHERE id = a;
       UPDATE tellers SET balance = balance + d WHERE id = t;
       UPDATE branches SET balance = balance + d WHERE id = b;
       INSERT INTO history VALUES (step, t, b, a, d, NOW(6), NULL);
       COMMIT`,
    ),
};

/** Inserts with the ids from 1 up, all in one transaction. The server logs them, but is spared storing them. */
export const oneTransaction: MysqlWorkload = {
  name: 'one transaction',
  tables: ['huge'],
  async prepare(server, database) {
    await server.query(database, 'CREATE TABLE huge (id bigint PRIMARY KEY, note text)');
  },
  async write(server, database, changes) {
    const statements = Array.from({ length: Math.ceil(changes / 100_000) }, (_, at) => {
      const done = at * 100_000;
      return `INSERT INTO huge SELECT ${done} + n, REPEAT('x', 60) FROM ${series(Math.min(100_000, changes - done))};`;
    });
    await server.query(database, `ALTER TABLE huge ENGINE = BLACKHOLE; BEGIN; ${statements.join('')} COMMIT`);
  },
};
