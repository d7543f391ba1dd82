import { qualifiedName, type TableName } from '@/server/changes/table';
import { literal, requireTable, type SqlServerTable } from '@/server/databases/sqlserver/catalog';
import { TailraceError } from '@/server/errors';
import type { Sessions } from '@/server/sources/driver/session';
import { literalReader } from './literals';

export interface Article {
  id: number;
  objectId: number;
  name: string;
  insert: string | null;
  update: string | null;
  delete: string | null;
  /** It is active and log-based, with no row filter. */
  whole: number;
  /** Changes when its table is altered. */
  version: string;
}

export interface Procedure {
  style: string;
  name: string;
}

/** A table with only its published columns, in the order of a command's arguments. */
export interface PublishedTable extends SqlServerTable {
  article: Article;
  procedures: Record<'insert' | 'update' | 'delete', Procedure>;
  unpublished: string[];
}

export function readArticles(sessions: Sessions, publication: string): Promise<Article[]> {
  return sessions.query<Article>(
    `SELECT a.artid AS [id], a.objid AS [objectId], a.name AS [name], a.ins_cmd AS [insert], a.upd_cmd AS [update],
            a.del_cmd AS [delete], CONVERT(char(23), t.modify_date, 121) AS [version],
            CASE WHEN a.type = 1 AND a.status & 1 = 1 AND a.filter = 0 AND t.is_replicated = 1 THEN 1 ELSE 0 END AS [whole]
     FROM dbo.sysarticles a JOIN dbo.syspublications p ON p.pubid = a.pubid JOIN sys.tables t ON t.object_id = a.objid
     WHERE p.name = @publication ORDER BY a.artid`,
    { publication },
  );
}

/** The last part of a procedure's name, without its brackets. */
export function bareName(name: string): string {
  const last = /(?:\[(?:[^\]]|\]\])*\]|[^.[\]]+)$/.exec(name.trim())?.[0] ?? '';
  return last.startsWith('[') ? last.slice(1, -1) : last;
}

function procedureOf(command: string | null): Procedure {
  const [, style = '', name = ''] = /^\s*(\S*)\s*(.*)$/s.exec(command ?? '')!;
  return { style: style.toUpperCase(), name: bareName(name) };
}

export function addArticleFix(publication: string, { schema, name }: TableName): string {
  return `EXEC sp_addarticle @publication = ${literal(publication)}, @article = ${literal(name)}, @source_owner = ${literal(schema)}, @source_object = ${literal(name)}; then subscribe to it.`;
}

export async function readPublishedTable(
  sessions: Sessions,
  publication: string,
  name: TableName,
): Promise<PublishedTable> {
  const table = await requireTable(sessions, name);
  const article = (await readArticles(sessions, publication)).find(({ objectId }) => objectId === table.objectId);
  if (!article) {
    const message = `${qualifiedName(table)} is not an article of the publication ${publication}.`;
    throw new TailraceError('prerequisite', message, addArticleFix(publication, table));
  }
  const published = await sessions.query<{ id: number }>(
    'SELECT colid AS [id] FROM dbo.sysarticlecolumns WHERE artid = @id',
    { id: article.id },
  );
  const ids = new Set(published.map(({ id }) => id));
  const procedures = {
    insert: procedureOf(article.insert),
    update: procedureOf(article.update),
    delete: procedureOf(article.delete),
  };
  const fullImages = procedures.update.style === 'XCALL' && procedures.delete.style === 'XCALL';
  return {
    ...table,
    article,
    procedures,
    columns: table.columns
      .filter(({ id }) => ids.has(id))
      .map((column) => ({ ...column, lacksOldValue: !fullImages && !table.primaryKey.includes(column.name) })),
    unpublished: table.columns.filter(({ id }) => !ids.has(id)).map((column) => column.name),
  };
}

/** Why the article's commands cannot be read exactly, and the way out. */
export function articleFault(table: PublishedTable): { message: string; fix: string } | undefined {
  const { article, procedures, columns, primaryKey } = table;
  const { insert, update, delete: remove } = procedures;
  const useCdc = 'Use CDC capture instead, which can run beside replication.';
  const refuse = (reason: string, fix = useCdc) => ({
    message: `The article for ${qualifiedName(table)} ${reason}.`,
    fix,
  });
  if (article.whole !== 1)
    return refuse('is filtered, or has no active subscription', `Subscribe to all its rows. ${useCdc}`);
  const styles = insert.style === 'CALL' && /^[SMX]?CALL$/.test(update.style) && /^X?CALL$/.test(remove.style);
  if (!styles || new Set([insert.name, update.name, remove.name]).size < 3) {
    return refuse('does not call its own procedure for each of insert, update and delete');
  }
  // Every published column has a place in a command, chosen or not.
  const alien = columns.find((column) => column.computed || !column.fetch || !literalReader(column));
  if (alien) {
    return refuse(
      `has the column ${alien.name} of type ${alien.nativeType}, whose text in a command is not known to be exact`,
    );
  }
  const keyInTableOrder = columns.map(({ name }) => name).filter((name) => primaryKey.includes(name));
  if (update.style !== 'XCALL' || remove.style !== 'XCALL') {
    if (primaryKey.length === 0 || String(keyInTableOrder) !== String(primaryKey)) {
      return refuse(
        'has a key whose order in a command is not documented',
        `Use XCALL for updates and deletes. ${useCdc}`,
      );
    }
  }
  return undefined;
}
