import type { Column, TableShape } from '@/server/changes/table';
import type { CatalogTable } from '@/server/databases/mysql/catalog';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import type { Alteration } from '@/server/targets/sql/dialect';
import { columnTypes } from './create-table';

/** One statement, since each commits by itself. */
export async function alterationSql(
  session: MysqlSession,
  table: CatalogTable,
  steps: Alteration[],
  shape: TableShape,
): Promise<string[]> {
  const types = columnTypes(shape, session.server);
  const typeOf = (source: Column) => types[shape.columns.indexOf(source)]!;
  const columnOf = (name: string) => table.columns.find((column) => column.name === name)!;
  const created = await session.queryOne<{ 'Create Table': string }>(`SHOW CREATE TABLE ${quoteTable(table)}`);
  /** MySQL forgets whatever a change does not repeat: the collation, the default, NOT NULL and the comment. */
  const attributesOf = (name: string) => {
    const start = `  ${quoteName(name)} ${columnOf(name).columnType}`;
    const line = created['Create Table'].split('\n').find((text) => text.startsWith(start)) ?? '';
    return line.slice(start.length).replace(/,$/, '');
  };
  const widened = new Set(steps.flatMap((step) => (step.kind === 'widen' ? step.name : [])));

  const clauses = steps.flatMap((step) => {
    if (step.kind === 'add') return `ADD COLUMN ${quoteName(step.source.name)} ${typeOf(step.source)} NULL`;
    const name = quoteName(step.name);
    switch (step.kind) {
      case 'rename':
        return widened.has(step.name) ? [] : `RENAME COLUMN ${name} TO ${quoteName(step.to)}`;
      case 'widen':
        return `CHANGE COLUMN ${name} ${quoteName(step.source.name)} ${typeOf(step.source)}${attributesOf(step.name)}`;
      case 'replace-type':
        return `MODIFY COLUMN ${name} ${typeOf(step.source)} ${columnOf(step.name).nullable ? 'NULL' : 'NOT NULL'}`;
      case 'allow-null':
        return `MODIFY COLUMN ${name} ${columnOf(step.name).columnType}${attributesOf(step.name).replace(' NOT NULL', ' NULL')}`;
      case 'drop':
        return `DROP COLUMN ${name}`;
    }
  });
  // After an instant drop, MySQL 8.4.2 can crash when a long value replaces a row from before it. FORCE rebuilds the table.
  const { flavor, version } = session.server;
  if (flavor === 'mysql' && version < 90000 && steps.some(({ kind }) => kind === 'drop')) clauses.push('FORCE');
  return [`ALTER TABLE ${quoteTable(table)} ${clauses.join(', ')}`];
}
