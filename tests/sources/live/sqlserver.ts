import { onTestFinished } from 'vitest';
import { parseSqlServerUrl } from '@/server/databases/sqlserver/connection-url';
import { Sessions } from '@/server/sources/driver/session';
import { catchUp } from '@/server/sources/sqlserver/cdc/capture-job';
import { enableSql } from '@/server/sources/sqlserver/cdc/instances';
import { newId, type SourceDatabase, sqlOf, type Step } from '../contract-adapter';
import { closingWithTest, type LiveUrls } from './live';

const SPELLINGS: Partial<Record<Step['op'], string>> = {
  begin: 'BEGIN TRANSACTION',
  savepoint: 'SAVE TRANSACTION s',
  'rollback-to-savepoint': 'ROLLBACK TRANSACTION s',
};

export async function liveSqlServer({ url, adminUrl }: LiveUrls): Promise<SourceDatabase> {
  const { connectSqlServer } = await import('@/server/databases/sqlserver/driver');
  const open = () => connectSqlServer(parseSqlServerUrl(adminUrl));
  const [admin, schema, reader, tables] = [new Sessions(open), newId(), parseSqlServerUrl(url).user, [] as string[]];
  await admin.query(`CREATE SCHEMA ${schema}`);
  onTestFinished(async () => {
    for (const name of tables) await admin.query(`DROP TABLE ${schema}.${name}`);
    await admin.query(`DROP SCHEMA ${schema}`).finally(() => admin.close());
  });
  return {
    url,
    schema,
    async createTable(name) {
      await admin.query(
        `CREATE TABLE ${schema}.${name} (id int PRIMARY KEY, name nvarchar(200), amount decimal(12,2))`,
      );
      tables.push(name);
      await admin.query(`${enableSql({ schema, name })} GRANT SELECT ON ${schema}.${name} TO [${reader}]`);
      // The first capture instance creates the job, which the checks want to have run.
      await catchUp(admin, { pollMs: 500 });
    },
    async connect() {
      const session = await closingWithTest(open());
      const quote = (name: string) => (tables.includes(name) ? `${schema}.${name}` : `[${name}]`);
      return (step) => session.query(SPELLINGS[step.op] ?? sqlOf(step, quote).replace(/'(?:[^']|'')*'/g, 'N$&'));
    },
    async loseLog() {
      const low = await catchUp(admin, { pollMs: 500 });
      for (const name of tables) {
        await admin.query(
          `EXEC sys.sp_cdc_cleanup_change_table @capture_instance = N'${schema}_${name}', @low_water_mark = 0x${low}`,
        );
      }
    },
    async dropConnections() {
      const sql = 'SELECT session_id AS id FROM sys.dm_exec_sessions WHERE login_name = @reader';
      for (const { id } of await admin.query<{ id: number }>(sql, { reader })) await admin.query(`KILL ${id}`);
    },
  };
}
