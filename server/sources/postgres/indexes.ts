import { quoteTable } from '@/server/databases/postgres/quoting';
import type { TableName } from '@/server/changes/table';
import type { PostgresSession } from '@/server/databases/postgres/session';
import type { SecondaryIndex } from '@/server/sources/source';

/** The table's indexes but for its primary key, and those behind exclusion and deferred constraints. */
export function readIndexes(session: PostgresSession, table: TableName): Promise<SecondaryIndex[]> {
  return session.query<SecondaryIndex>(
    `SELECT i.relname AS name, indisunique AS unique,
       ARRAY(SELECT attname::text FROM unnest(indkey) WITH ORDINALITY k(attnum, ordinal)
             JOIN pg_attribute a ON attrelid = indrelid AND a.attnum = k.attnum
             WHERE ordinal <= indnkeyatts AND indexprs IS NULL AND indpred IS NULL AND amname = 'btree'
             ORDER BY ordinal) AS columns,
       substr(definition, strpos(definition, format(' USING %I (', amname)) + 1) AS "postgresMethod"
     FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am m ON m.oid = relam,
       pg_get_indexdef(indexrelid) definition
     WHERE indrelid = $1::regclass AND indisvalid AND indimmediate AND NOT indisprimary AND NOT indisexclusion
     ORDER BY 1`,
    [quoteTable(table)],
  );
}
