import type { Block } from '@/server/changes/block';
import type { TableName, TableShape } from '@/server/changes/table';
import type { SnapshotPart } from '@/server/sources/source';
import type { SqlConnection } from '@/server/targets/sql/dialect';

/** Reads a SQL target's rows back, through one connection that it may use up. */
export interface RowReader {
  /** Opens a transaction in which the connection sees the tables, and the restart tokens, as of one moment. */
  begin(tables: TableName[]): Promise<void>;
  /** Whether a truncate or DDL is waiting for that transaction. */
  blocksDdl?: () => Promise<boolean>;
  /** Each pair of tables in which a foreign key carries the parent's deletes or key changes to the child. */
  cascades(): Promise<{ parent: TableName; child: TableName }[]>;
  /** A Shape, then inserts. `shape` names one of the tables, and some of its columns. Nothing but `read` may follow. */
  read(shape: TableShape): AsyncIterable<Block>;
  /** PostgreSQL: the rows that meet a condition in SQL. */
  rowsWhere?(shape: TableShape, condition: string): Pick<SnapshotPart, 'read' | 'readBinary'>;
}

export async function readerFor(connection: SqlConnection, database: TableShape['database']): Promise<RowReader> {
  return database === 'postgres'
    ? new (await import('./postgres')).PostgresReader(connection)
    : new (await import('./mysql')).MysqlReader(connection);
}
