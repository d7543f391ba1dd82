import type { TableName, TableShape } from '@/server/changes/table';
import {
  type OracleColumn,
  type OracleTable,
  readServerFacts,
  requireTable,
  type ServerFacts,
} from '@/server/databases/oracle/catalog';
import type { OracleAddress } from '@/server/databases/oracle/connection-url';
import { type Connect, quoteName, quoteTable, Sessions } from '@/server/sources/driver/session';
import { buildShape, chosenColumns, RowReader } from '@/server/sources/driver/tables';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import { prepareSession } from './logs';
import { type Scn, valueOf } from './positions';

/** The pluggable database, or the whole one, that holds a group's tables. */
export class OracleDatabase {
  readonly sessions: Sessions;

  constructor(
    readonly spec: SourceSpec,
    readonly address: OracleAddress,
    connect: Connect,
  ) {
    this.sessions = new Sessions(async () => prepareSession(await connect()));
  }

  /** Read anew each time, since a reconnection can reach a restored database. */
  facts(): Promise<ServerFacts> {
    return readServerFacts(this.sessions);
  }

  table(name: TableName, server: ServerFacts): Promise<OracleTable> {
    return requireTable(this.sessions, name, { ...server, numberAsText: this.address.numberAsText });
  }

  layoutOf(selection: TableSelection, table: OracleTable): { shape: TableShape; chosen: OracleColumn[] } {
    const chosen = chosenColumns(selection, table.columns);
    const { images } = this.spec;
    return { shape: buildShape(table, chosen, { database: 'oracle', tableId: table.objectId, images }), chosen };
  }
}

/** Selects the columns as they were after the commits up to `scn`. */
export function flashback(table: TableName, columns: OracleColumn[], scn: Scn): { sql: string; reader: RowReader } {
  const reader = new RowReader(table, columns, quoteName);
  return { sql: `SELECT ${reader.list} FROM ${quoteTable(table)} AS OF SCN ${valueOf(scn)}`, reader };
}
