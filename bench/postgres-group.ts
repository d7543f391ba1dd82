import { Installation } from '@/demo/installation';
import { type PostgresServer, startPostgres } from '@/demo/servers/postgres';
import type { PostgresWorkload } from './postgres-workloads';
import type { Bench } from './suite';

export type Backlog = Omit<PostgresWorkload, 'name'> & { name: string };

/** Inserts with the ids from 1 up, all in one transaction. */
export const oneTransaction: Backlog = {
  name: 'one transaction',
  tables: ['huge'],
  registrations: ['public.huge'],
  async prepare(server, database) {
    await server.query(database, 'CREATE TABLE huge (id bigint, note text); ALTER TABLE huge REPLICA IDENTITY FULL');
  },
  async write(server, database, changes) {
    await server.query(database, `INSERT INTO huge SELECT generate_series(1, ${changes}), repeat('x', 60)`);
  },
};

/** Does no background work while something is being timed. */
export async function startQuietPostgres(bench: Bench): Promise<PostgresServer> {
  const server = await startPostgres({ durable: true, settings: { max_wal_size: '8GB', autovacuum: 'off' } });
  bench.onEnd(() => server.stop());
  return server;
}

/** The group `source`, on a database of its own, with a backlog that waits for its Logger. */
export class PostgresGroup {
  private constructor(
    readonly server: PostgresServer,
    readonly database: string,
    readonly tailrace: Installation,
    /** The name of its slot, and of its publication. */
    readonly slot: string,
  ) {}

  /** `config` has further sections of tailrace.yaml. */
  static async create(
    bench: Bench,
    server: PostgresServer,
    backlog: Backlog,
    changes: number,
    config: (folder: string) => { connections?: object } = () => ({}),
  ): Promise<PostgresGroup> {
    const database = backlog.name.toLowerCase().replace(' ', '_');
    await server.query('postgres', `CREATE DATABASE ${database}`);
    await backlog.prepare(server, database);
    const tailrace = await Installation.create();
    bench.onEnd(() => tailrace.remove());
    const further = config(tailrace.scratch.path);
    await tailrace.apply({
      ...further,
      connections: { source: { url: server.url(database) }, ...further.connections },
      groups: { source: { connection: 'source', tables: backlog.registrations } },
    });
    bench.say(`Writing ${changes} changes: ${backlog.name}`);
    await backlog.write(server, database, changes);
    await server.query(database, 'CHECKPOINT');
    const [row] = await server.query<{ slot: string }>(database, 'SELECT pubname AS slot FROM pg_publication');
    return new PostgresGroup(server, database, tailrace, row!.slot);
  }
}
