import type { TableShape } from '@/server/changes/table';
import { findTables } from '@/server/databases/postgres/catalog';
import { quoteName, quoteTable } from '@/server/databases/postgres/quoting';
import { SessionSet } from '@/server/databases/postgres/session';
import { buildShape } from '@/server/sources/postgres/shapes';
import type { PostgresServer } from '@/tests/support/servers';
import { sorted } from '../contract-model';

let sites = 0;

/** A new database, and a user with only the grants of docs/sql-targets.md. `ddl` makes tables that it does not own. */
export async function postgresSite(server: PostgresServer, ddl = '', { replicaRole = true } = {}) {
  const name = `site${++sites}`;
  await server.query('postgres', `CREATE DATABASE ${name}`);
  const sql = <Row extends object>(text: string) => server.query<Row>(name, text);
  await sql(`
    CREATE ROLE ${name} LOGIN PASSWORD 'secret'; ${ddl};
    GRANT USAGE, CREATE ON SCHEMA public TO ${name};
    GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON ALL TABLES IN SCHEMA public TO ${name};
    ${ddl && replicaRole ? `GRANT SET ON PARAMETER session_replication_role TO ${name}` : ''}`);

  return {
    name,
    sql,
    spec: { url: server.url(name, name, 'secret') },

    async rows(shape: TableShape) {
      const columns = shape.columns.map(({ name }) => quoteName(name));
      const texts = columns.map(
        (column) => `CASE WHEN num_nonnulls(${column}) = 1 THEN format('%s', ${column}) END AS ${column}`,
      );
      return sorted(await sql(`SELECT ${texts} FROM ${quoteTable(shape)}`));
    },

    /** The shape that a source would give a table like this one. */
    async shapeOf(table: string): Promise<TableShape> {
      const selection = { schema: 'public', name: table };
      const sessions = new SessionSet(server.url(name), { search_path: '' });
      const [catalog] = await sessions.using({}, (session) => findTables(session, [selection]));
      const columns = catalog!.columns.filter(({ generated }) => !generated);
      const identity = catalog!.primaryKey.length > 0 ? catalog!.primaryKey : 'full';
      return buildShape(selection, { tableId: table, columns, identity, catalog }, 'both').shape;
    },
  };
}
