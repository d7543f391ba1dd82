import { afterAll, beforeAll, expect, vi } from 'vitest';
import { Installation, type Invocation } from '@/demo/installation';
import { localActor } from '@/server/control/actor';
import { closeMetadata } from '@/server/control/metadata';
import { waitFor } from '@/server/control/wait';
import { type MysqlServer, type PostgresServer, startMysql, startPostgres } from '@/tests/support/servers';
import { DOCUMENTED_GRANTS, mysqlSite } from '@/tests/targets/sql/mysql-site';
import { postgresSite } from '@/tests/targets/sql/postgres-site';

type Site = Awaited<ReturnType<typeof postgresSite | typeof mysqlSite>>;
export type Database = 'pg' | 'my';

export const actor = localActor();

/** A table with two rows. */
export const table = (name: string) =>
  `CREATE TABLE ${name} (id int PRIMARY KEY, a int, b varchar(5)); INSERT INTO ${name} VALUES (1, 1, 'x'), (2, 2, 'y')`;

/**
 * A source of each kind with these tables, and a running Listener. Each extraction is named `SOURCE-TARGET[-ANYTHING]`,
 * such as `pg-my`, and has a target database of its own.
 */
export function useEstate(tables: Record<Database, string>, extractions: Record<string, object>) {
  let postgres: PostgresServer;
  let mysql: MysqlServer;
  const estate = {
    tailrace: undefined as unknown as Installation,
    listener: undefined as unknown as Invocation,
    /** The sources by kind, and the targets by their extractions' names. */
    sites: {} as Record<string, Site>,

    async wait(...names: string[]) {
      for (const name of names) await waitFor(actor, name, { timeoutMs: 100_000 });
    },

    async columns(site: string, name: string) {
      return (await estate.sites[site].shapeOf(name)).columns.map((column) => column.name).sort();
    },

    /** In the source's columns. */
    async expectSame(extraction: string, name: string) {
      const [source, target] = [estate.sites[extraction.slice(0, 2)], estate.sites[extraction]];
      const shape = { ...(await source.shapeOf(name)), schema: 'public' };
      expect(await target.rows(shape), `${name} of ${extraction}`).toEqual(await source.rows(shape));
    },
  };

  beforeAll(async () => {
    [postgres, mysql, estate.tailrace] = await Promise.all([
      startPostgres({ hba: ['host all all 127.0.0.1/32 trust'], settings: { max_replication_slots: '20' } }),
      startMysql(),
      Installation.create(),
    ]);
    vi.stubEnv('TAILRACE_HOME', estate.tailrace.home);
    const { sites } = estate;
    sites.pg = await postgresSite(postgres, tables.pg, { replicaRole: false });
    sites.my = await mysqlSite(mysql, tables.my);
    const connections: Record<string, object> = {
      pg: { url: postgres.url(sites.pg.name) },
      my: { url: mysql.url(sites.my.name) },
    };
    const entries: Record<string, object> = {};
    for (const [name, keys] of Object.entries(extractions)) {
      const [group, kind] = name.split('-');
      sites[name] = await (kind === 'pg'
        ? postgresSite(postgres)
        : mysqlSite(mysql, '', `${DOCUMENTED_GRANTS}, ALTER`));
      connections[name] = sites[name].spec;
      entries[name] = { group, target: name, ...keys };
    }
    const groups = {
      pg: { connection: 'pg', tables: 'public.*' },
      my: { connection: 'my', tables: `${sites.my.name}.*` },
    };
    await estate.tailrace.apply({ connections, groups, extractions: entries });
    estate.listener = estate.tailrace.start();
    await estate.wait(...Object.keys(extractions));
  });
  afterAll(async () => {
    await closeMetadata();
    vi.unstubAllEnvs();
    await estate.tailrace.remove();
    await Promise.all([postgres.stop(), mysql.stop()]);
  });
  return estate;
}
