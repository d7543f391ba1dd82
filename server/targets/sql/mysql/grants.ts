import type { TableName } from '@/server/changes/table';
import { quoteName, quoteText } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';

/** Without TRIGGER, a table's triggers are hidden from us. */
export const TABLE_PRIVILEGES = ['SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRIGGER', 'CREATE TEMPORARY TABLES'];

const NAME = '\\*|`(?:[^`]|``)*`';
const GRANT = new RegExp(`^GRANT (.+?) ON (${NAME})\\.(${NAME}) TO `, 's');
const unquote = (name: string) => name.slice(1, -1).replaceAll('``', '`');

/** The user's privileges, with those of its active roles. */
export class Grants {
  private constructor(
    readonly user: string,
    readonly lines: { privileges: string[]; schema: RegExp; table?: string }[],
  ) {}

  static async read(session: MysqlSession): Promise<Grants> {
    const { user } = await session.queryOne<{ user: string }>('SELECT CURRENT_USER() AS user');
    const lines = (await session.query<Record<string, string>>('SHOW GRANTS')).flatMap((row) => {
      const [, privileges, schema, table] = GRANT.exec(Object.values(row)[0]!) ?? [];
      if (!privileges || !schema || !table) return [];
      return {
        privileges: privileges.split(/, ?/),
        schema: likePattern(schema === '*' ? '%' : unquote(schema), session.server.foldsNames),
        table: table === '*' ? undefined : unquote(table),
      };
    });
    return new Grants(user, lines);
  }

  has(privilege: string, { schema, name }: TableName): boolean {
    return this.lines.some(
      (line) =>
        line.schema.test(schema) &&
        (line.table ?? name) === name &&
        (line.privileges.includes(privilege) || line.privileges.includes('ALL PRIVILEGES')),
    );
  }

  /** The SQL that grants those of the privileges that the user lacks, if it lacks any. */
  fix(privileges: string[], table: TableName): string | undefined {
    const lacking = privileges.filter((privilege) => !this.has(privilege, table));
    if (lacking.length === 0) return undefined;
    const at = this.user.lastIndexOf('@');
    const account = `${quoteText(this.user.slice(0, at))}@${quoteText(this.user.slice(at + 1))}`;
    return `GRANT ${lacking.join(', ')} ON ${quoteName(table.schema)}.* TO ${account};`;
  }
}

function likePattern(pattern: string, ignoreCase: boolean): RegExp {
  const source = pattern.replace(/\\?./gsu, (part) => {
    if (part === '%' || part === '_') return part === '%' ? '.*' : '.';
    return `\\u{${[...part].at(-1)!.codePointAt(0)!.toString(16)}}`;
  });
  return new RegExp(`^${source}$`, ignoreCase ? 'sui' : 'su');
}
