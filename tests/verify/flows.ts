import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { Installation } from '@/demo/installation';
import { localActor } from '@/server/control/actor';
import { applyConfig } from '@/server/control/config/apply';
import { closeMetadata } from '@/server/control/metadata';
import { beginVerify } from '@/server/control/verify/verify';
import { waitFor } from '@/server/control/wait';
import { stopWorker } from '@/server/control/workers/commands';
import { type Verdict, verifyRequest } from '@/server/schemas/verification';
import { useServer as useMysql } from '@/tests/sources/mysql/database';
import { useServer as usePostgres } from '@/tests/sources/postgres/database';
import { LENIENT_MYSQL } from '@/tests/targets/sql/column-samples';

export const admin = localActor();
export type Kind = 'postgres' | 'mysql';

export interface Database {
  url: string;
  schema: string;
  run(sql: string): Promise<Record<string, unknown>[]>;
  openSession(): Promise<(sql: string) => Promise<unknown>>;
}

export interface FlowOptions {
  from?: Kind;
  to?: Kind;
  sql: string;
  targetSql?: string;
  /** The group's entries. The default is every table. */
  tables?: (string | object)[];
  group?: object;
  extraction?: object;
}

/** `table: missing extra different`, for each table that differs. */
export function differences({ tables }: Verdict): Record<string, number[]> {
  const counts = tables.map(({ table, missing, extra, different }): [string, number[]] => [
    table.split('.')[1]!,
    [missing, extra, different],
  ]);
  return Object.fromEntries(counts.filter(([, found]) => found.some(Boolean)));
}

/** Runs these transactions over and over. The returned function ends that. */
export async function keepWriting(database: Database, transaction: (round: number) => string) {
  const run = await database.openSession();
  let writing = true;
  const written = (async () => {
    for (let round = 0; writing; round++) await run(transaction(round));
  })();
  const stop = () => ((writing = false), written);
  onTestFinished(stop);
  return stop;
}

/** A server of each kind and one installation with its Listener, used from this process. */
export function useFlows() {
  const postgres = usePostgres({
    settings: { max_replication_slots: '60', max_wal_senders: '40', max_connections: '200' },
  });
  const mysql = useMysql();
  const site = { tailrace: undefined as unknown as Installation, open };
  beforeAll(async () => {
    await postgres.server.query('postgres', 'ALTER ROLE app REPLICATION');
    site.tailrace = await Installation.create();
    vi.stubEnv('TAILRACE_HOME', site.tailrace.home);
    site.tailrace.start();
  });
  afterAll(async () => {
    await closeMetadata();
    await site.tailrace?.remove();
  });

  async function create(kind: Kind, sql?: string): Promise<Database> {
    const database =
      kind === 'postgres'
        ? await postgres.createDatabase(sql)
        : await mysql.createDatabase(`${LENIENT_MYSQL}; ${sql ?? 'DO 0'}`);
    return {
      url: 'name' in database ? postgres.server.url(database.name, 'app') : mysql.server.url(database.schema),
      schema: database.schema,
      run: (text) => database.run(text),
      openSession: () => database.openSession(),
    };
  }

  let flows = 0;
  async function open({ from = 'postgres', to = 'postgres', sql, targetSql, tables, group, extraction }: FlowOptions) {
    const [source, target, name] = [await create(from, sql), await create(to, targetSql), `copy${++flows}`];
    const values = {
      connections: { [`${name}-from`]: { url: source.url }, [`${name}-to`]: { url: target.url } },
      groups: { [name]: { connection: `${name}-from`, tables: tables ?? [`${source.schema}.*`], ...group } },
      extractions: { [name]: { group: name, target: `${name}-to`, ...extraction } },
    };
    await applyConfig(admin, { values });
    onTestFinished(async () => void (await Promise.all([stopWorker(admin, name), stopWorker(admin, name, 'logger')])));
    return {
      name,
      source,
      target,
      wait: (worker = name) => waitFor(admin, worker, { timeoutMs: 60_000 }),
      verify: async (request: object = {}) => (await beginVerify(admin, name, verifyRequest.parse(request))).run(),
    };
  }
  return site;
}
