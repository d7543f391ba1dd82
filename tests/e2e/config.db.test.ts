import { describe, expect, test } from 'vitest';
import { missing } from '@/tests/support/servers';
import { ORDERS, useFlows } from './flow';

describe.skipIf(missing('postgres-18'))('config as code', () => {
  const createFlow = useFlows();

  test('plan changes nothing, and an export applies without a change or a secret', async () => {
    const flow = await createFlow(`${ORDERS} CREATE TABLE b (id int PRIMARY KEY)`, {
      SHOP_PASSWORD: 'secret',
      WAREHOUSE_PASSWORD: 'secret',
    });
    const { tailrace } = flow;
    const planned = JSON.parse(await tailrace.run('plan', '-f', await tailrace.configFile(flow.config()), '--json'));
    expect(planned.changes.map(({ action, name }) => `${action} ${name}`)).toEqual(
      ['shop', 'warehouse', 'shop', 'shop/public.b', 'shop/public.orders', 'copy'].map((name) => `create ${name}`),
    );
    expect(await flow.source.run('SELECT FROM pg_publication')).toEqual([]);

    await flow.apply({ tables: ['orders', { name: 'b', condense: 'none' }] });
    await flow.apply({ tables: ['orders'] });
    const exported = await tailrace.run('export');
    expect(exported).toContain('cdc:${SHOP_PASSWORD}@');
    expect(exported).not.toContain('secret');
    expect(await tailrace.apply(exported, '--prune')).not.toMatch(/remove|create|registration/);
  });

  test('a failed check changes nothing and exits with 1, and bad usage with 2', async () => {
    const flow = await createFlow('CREATE TABLE clicks (page text)');
    const { tailrace } = flow;
    const apply = async (group?: object) =>
      tailrace.attempt('apply', '-f', await tailrace.configFile(flow.config(group)));
    expect(await apply()).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('REPLICA IDENTITY FULL'),
    });
    expect(await apply({ tables: ['public.clocks'] })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no table public.clocks'),
    });
    await flow.target.run(`CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('theirs')`);
    expect(await apply({ tables: [{ name: 'clicks', replicaIdentity: 'full' }] })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('target-empty'),
    });
    expect(await flow.source.run(`SELECT FROM pg_class WHERE relreplident = 'f'`)).toEqual([]);
    expect(await tailrace.status()).toEqual([]);
    expect(await tailrace.attempt('wait', 'copy')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('There is no'),
    });
    expect((await tailrace.attempt('status', '--bogus')).code).toBe(2);
  });

  test('a recreated table stops capture until apply registers and loads it afresh', async () => {
    const flow = await createFlow();
    await flow.apply();
    await flow.catchUp();
    await flow.source.run('DROP TABLE orders', ORDERS, 'DELETE FROM orders WHERE id = 1');
    expect(await flow.tailrace.attempt('logger', 'run', 'shop', '--until-end')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('tailrace apply'),
    });
    expect(await flow.apply()).toContain('registered afresh');
    await flow.catchUp();
    await flow.expectSame('orders');
    expect(await flow.tailrace.attempt('wait', 'copy', '--timeout', '0.1')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is not running'),
    });
  });
});
