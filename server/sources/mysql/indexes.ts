import type { TableName } from '@/server/changes/table';
import type { MysqlSession } from '@/server/databases/mysql/session';
import type { SecondaryIndex } from '@/server/sources/source';

/** The table's B-tree indexes on columns, but for its primary key. */
export async function readIndexes(session: MysqlSession, { schema, name }: TableName): Promise<SecondaryIndex[]> {
  const parts = await session.query<{ name: string; repeats: number | string; column: string | null }>(
    `SELECT INDEX_NAME AS name, NON_UNIQUE AS repeats, COLUMN_NAME AS \`column\` FROM information_schema.STATISTICS
     WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_NAME <> 'PRIMARY' AND INDEX_TYPE = 'BTREE'
     ORDER BY INDEX_NAME, SEQ_IN_INDEX`,
    [schema, name],
  );
  return [...new Set(parts.map((part) => part.name))].flatMap((index) => {
    const own = parts.filter((part) => part.name === index);
    const columns = own.flatMap(({ column }) => column ?? []);
    return columns.length === own.length ? { name: index, unique: Number(own[0]!.repeats) === 0, columns } : [];
  });
}
