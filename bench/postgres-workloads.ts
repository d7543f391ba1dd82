import { join } from 'node:path';
import { run } from '@/demo/servers/child';
import type { PostgresServer } from '@/demo/servers/postgres';

/** A backlog of changes in a source database. */
export interface PostgresWorkload {
  name: 'bulk' | 'OLTP';
  tables: string[];
  /** The group's `tables`. */
  registrations: (string | object)[];
  /** Creates the tables, as they are before capture begins. */
  prepare(server: PostgresServer, database: string): Promise<void>;
  write(server: PostgresServer, database: string, changes: number): Promise<void>;
}

const BULK_ROWS_PER_TRANSACTION = 100;

/** The SQL for rows `from` to `to` of the bulk table: 10 mixed columns, about 190 bytes. */
export function bulkRows(from: number | string, to: number | string): string {
  return `INSERT INTO bulk SELECT n, n % 100000, n * 1.37, n % 2 = 0, '2026-01-01'::timestamptz + n * interval '1.234 s',
            '2020-01-01'::date + (n % 3000)::int, md5(n::text)::uuid, 'customer ' || n, repeat(md5(n::text), 2), n / 7.0::float8
          FROM generate_series((${from})::bigint, (${to})::bigint) n`;
}

/** Inserts, 100 to a transaction. */
export const bulk: PostgresWorkload = {
  name: 'bulk',
  tables: ['bulk'],
  registrations: ['public.bulk'],
  async prepare(server, database) {
    await server.query(
      database,
      `CREATE TABLE bulk (id bigint PRIMARY KEY, account integer, amount numeric(14,2), settled boolean, at timestamptz,
         day date, reference uuid, name varchar(40), note text, score double precision)`,
    );
  },
  async write(server, database, changes) {
    await server.query(
      database,
      `DO $$ BEGIN FOR low IN 1..${changes} BY ${BULK_ROWS_PER_TRANSACTION} LOOP
         SET LOCAL synchronous_commit = off;
         ${bulkRows('low', `least(low + ${BULK_ROWS_PER_TRANSACTION - 1}, ${changes})`)}; COMMIT;
       END LOOP; END $$`,
    );
  },
};

const SCALE = 10;

/** pgbench's standard transaction, three updates and an insert, run inside the server so that set-up is quick. */
export const oltp: PostgresWorkload = {
  name: 'OLTP',
  tables: ['pgbench_accounts', 'pgbench_tellers', 'pgbench_branches', 'pgbench_history'],
  registrations: ['public.pgbench_*'],
  async prepare(server, database) {
    await run(join(server.binDir, 'pgbench'), [
      '--initialize',
      '--init-steps=dtGvp',
      `--scale=${SCALE}`,
      server.url(database),
    ]);
    await server.query(database, 'ALTER TABLE pgbench_history REPLICA IDENTITY FULL');
  },
  async write(server, database, changes) {
    await server.query(
      database,
      `DO $$ DECLARE a int; t int; b int; d int; BEGIN PERFORM setseed(0.5);
       FOR n IN 1..${Math.ceil(changes / 4)} LOOP
         SET LOCAL synchronous_commit = off;
         a := 1 + floor(random() * ${100_000 * SCALE}); t := 1 + floor(random() * ${10 * SCALE});
         b := 1 + floor(random() * ${SCALE}); d := floor(random() * 10001) - 5000;
         UPDATE pgbench_accounts SET abalance = abalance + d WHERE aid = a;
         UPDATE pgbench_tellers SET tbalance = tbalance + d WHERE tid = t;
         UPDATE pgbench_branches SET bbalance = bbalance + d WHERE bid = b;
         INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (t, b, a, d, current_timestamp);
         COMMIT;
       END LOOP; END $$`,
    );
  },
};

/** Equal for two databases only if these tables hold the same rows. */
export async function digestOf(server: PostgresServer, database: string, tables: string[]): Promise<string> {
  const digests = tables.map(
    (table) => `(SELECT count(*) || ' ' || coalesce(sum(hashtextextended(t::text, 0)), 0) FROM ${table} t)`,
  );
  return JSON.stringify(await server.query(database, `SELECT concat_ws(', ', ${digests.join(', ')}) AS digest`));
}
