import type { TableShape } from '@/server/changes/table';
import { findTables } from '@/server/databases/mysql/catalog';
import { quoteName } from '@/server/databases/mysql/quoting';
import { SessionSet } from '@/server/databases/mysql/session';
import type { MysqlServer } from '@/tests/support/servers';
import { sorted } from '../contract-model';

export const DOCUMENTED_GRANTS = 'SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE TEMPORARY TABLES, TRIGGER';

let sites = 0;

/** A new database, and a user with only the grants of docs/sql-targets.md. */
export async function mysqlSite(server: MysqlServer, ddl = '', grants = DOCUMENTED_GRANTS) {
  const name = `site${++sites}`;
  await server.query(
    '',
    `CREATE DATABASE ${name} CHARACTER SET utf8mb4; CREATE USER ${name} IDENTIFIED BY 'secret';
     GRANT ${grants} ON ${name}.* TO ${name}; USE ${name}; ${ddl || 'DO 0'}`,
  );
  const sql = <Row extends object>(text: string) => server.query<Row>(name, text);
  const describe = async (table: string) => {
    const sessions = new SessionSet(server.url(name));
    return (await sessions.using({}, (session) => findTables(session, [{ schema: name, name: table }])))[0]!;
  };

  return {
    name,
    sql,
    spec: { url: server.url(name, name, 'secret') },

    /** As the server prints them, with binary and bits in PostgreSQL's way. */
    async rows(shape: Pick<TableShape, 'name' | 'columns'>) {
      const { columns } = await describe(shape.name);
      const texts = shape.columns.map(({ name }) => {
        const [column, { type }] = [quoteName(name), columns.find((column) => column.name === name)!];
        if (type.kind === 'binary') return `CONCAT('\\\\x', LOWER(HEX(CAST(${column} AS BINARY)))) AS ${column}`;
        if (type.kind === 'bits') return `LPAD(BIN(${column} + 0), ${type.length}, '0') AS ${column}`;
        return `CAST(${column} AS ${type.kind === 'float' ? 'DOUBLE' : 'CHAR'}) AS ${column}`;
      });
      return sorted(await sql(`SET time_zone = '+00:00'; SELECT ${texts} FROM ${quoteName(shape.name)}`));
    },

    /** The shape that a source would give a table like this one. */
    async shapeOf(table: string): Promise<TableShape> {
      const { columns, primaryKey } = await describe(table);
      const key = primaryKey.map((name) => columns.findIndex((column) => column.name === name));
      return {
        schema: 'shop',
        name: table,
        database: 'mysql',
        tableId: table,
        columns: columns.map(({ id, name, type, nativeType, nullable }) => ({ id, name, type, nativeType, nullable })),
        key,
        primaryKey: key,
        fullImages: true,
      };
    },
  };
}
