import { expect, onTestFinished } from 'vitest';
import { type Environment, Installation } from '@/demo/installation';
import { PASSWORD, type TestDatabase, TRUSTING, useServer } from '@/tests/sources/postgres/database';

/** A fresh home folder, which goes with the test, as do the commands started in it. */
export async function install(env?: Environment): Promise<Installation> {
  const tailrace = await Installation.create(env);
  onTestFinished(() => tailrace.remove());
  return tailrace;
}

/** Polls until the expectation holds. */
export const eventually = <Value>(read: () => Value | Promise<Value>) =>
  expect.poll(read, { timeout: 60_000, interval: 100 });

export const ORDERS = `
  CREATE TABLE orders (id integer PRIMARY KEY, name varchar(200), amount decimal(12,2));
  INSERT INTO orders SELECT n, 'old ' || n, n FROM generate_series(1, 3) n;`;

/** A source database, an empty target database and an installation between them. */
export class Flow {
  constructor(
    readonly tailrace: Installation,
    readonly source: TestDatabase,
    readonly target: TestDatabase,
  ) {}

  /** The group `shop` and, unless it is null, the extraction `copy`, with these keys added. */
  config(group: object = {}, extraction: object | null = {}) {
    return {
      connections: {
        shop: { url: this.source.url },
        warehouse: { url: this.target.server.url(this.target.name, 'app', PASSWORD) },
      },
      groups: { shop: { connection: 'shop', tables: ['public.*'], ...group } },
      extractions: extraction ? { copy: { group: 'shop', target: 'warehouse', ...extraction } } : {},
    };
  }

  apply(group?: object, extraction?: object | null, ...flags: string[]) {
    return this.tailrace.apply(this.config(group, extraction), ...flags);
  }

  /** One batch run of the Logger, then of the extraction. */
  async catchUp(name = 'copy') {
    await this.tailrace.run('logger', 'run', 'shop', '--until-end');
    return this.tailrace.attempt('extract', 'run', name, '--until-end');
  }

  async expectSame(...tables: string[]) {
    for (const table of tables) {
      const sql = `SELECT t::text AS row FROM ${table} t ORDER BY 1`;
      expect(await this.target.run(sql), table).toEqual(await this.source.run(sql));
    }
  }

  async dump() {
    const lines = (await this.tailrace.run('log', 'dump', 'shop')).split('\n').filter(Boolean);
    return lines.map((line) => JSON.parse(line));
  }
}

/** One PostgreSQL server for the enclosing `describe`. Nothing of Tailrace's connects as a superuser. */
export function useFlows() {
  const postgres = useServer({
    hba: ['host all rotated 127.0.0.1/32 scram-sha-256', ...TRUSTING],
    settings: { max_replication_slots: '100', max_wal_senders: '40', max_connections: '200' },
  });
  return async (sql = ORDERS, env?: Environment) =>
    new Flow(await install(env), await postgres.createDatabase(sql), await postgres.createDatabase());
}
