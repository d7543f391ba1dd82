import { describe, expect, test } from 'vitest';
import { applyConfig } from '@/server/control/config/apply';
import { listWorkflows } from '@/server/control/workflows/views';
import { useHome } from '@/tests/access/site';
import { useServer } from '@/tests/sources/mysql/database';
import { missing } from '@/tests/support/servers';
import { admin } from './fixtures';

describe.skipIf(missing('mysql-8.4'))('a source that keeps its binlog for three days', () => {
  const mysql = useServer({ version: 'mysql-8.4', settings: { 'binlog-expire-logs-seconds': String(3 * 86_400) } });
  useHome();

  test('a schedule must survive one missed run', async () => {
    const source = await mysql.createDatabase('CREATE TABLE orders (id integer PRIMARY KEY)');
    const apply = (mode: string, ...schedules: string[]) => {
      const workflows = schedules.map((schedule, at) => [`w${at}`, { schedule, steps: [{ logger: 'shop' }] }]);
      const values = {
        connections: { shop: { url: source.url } },
        groups: { shop: { connection: 'shop', tables: [`${source.schema}.orders`], mode } },
        workflows: Object.fromEntries(workflows),
      };
      return applyConfig(admin, { values }, { prune: true });
    };
    const WEEKDAYS = '0 2 * * 1-5';
    await expect(apply('batch', WEEKDAYS)).rejects.toThrow(
      /idle for up to 96 h, and its source keeps its log for only 72 h/,
    );
    expect(await listWorkflows(admin)).toEqual([]);

    await apply('continuous', WEEKDAYS);
    await expect(apply('batch', WEEKDAYS)).rejects.toThrow('log-retention');
    await apply('batch', WEEKDAYS, '0 2 * * *');
    expect(await listWorkflows(admin)).toHaveLength(2);
  });
});
