import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { readProc } from '@/demo/installation';
import { RandomWriter, seededRandom } from '@/tests/sources/contract-workload';
import { missing } from '@/tests/support/servers';
import { eventually, ORDERS, useFlows } from './flow';

/** A keyless table shows every doubled row, and its trigger makes each transaction span two tables. */
const TRAIL = `
  CREATE TABLE trail (op text, id integer); ALTER TABLE trail REPLICA IDENTITY FULL;
  CREATE FUNCTION leave_trail() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO trail VALUES (TG_OP, coalesce(NEW.id, OLD.id)); RETURN NULL; END $$;
  CREATE TRIGGER trail AFTER INSERT OR UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION leave_trail();`;

function kill(pid: number) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It had just ended.
  }
}

describe.skipIf(missing('postgres-18'))('crashes', () => {
  const createFlow = useFlows();

  test.each(['continuous', 'real-time'])(
    'random transactions arrive exactly once in %s mode, while SIGKILL strikes',
    async (mode) => {
      const flow = await createFlow(ORDERS + TRAIL);
      const random = seededRandom(mode.length);
      let writing = true;
      const writers = [1, 2].map(async (seed) => {
        const writer = new RandomWriter(await flow.source.connect(), ['orders'], seed);
        while (writing) await writer.transact().then(() => sleep(5));
      });
      await flow.apply({ fileSwitch: { records: 200 } }, { mode });
      let listener = flow.tailrace.start();
      for (let round = 1; round <= 12; round++) {
        await eventually(() => listener.workers().size).toBeGreaterThan(0);
        await sleep(200 + random(700));
        const workers = [...listener.workers().values()];
        if (round % 3 > 0 && workers.length > 0) kill(workers[random(workers.length)]);
        if (round % 3 > 0) continue;
        await listener.stop('SIGKILL');
        await eventually(() => workers.map((pid) => readProc(pid, 'cmdline'))).toEqual(workers.map(() => ''));
        listener = flow.tailrace.start();
      }
      await flow.tailrace.wait('copy');
      writing = false;
      await Promise.all(writers);
      await flow.tailrace.wait('copy');
      await flow.expectSame('orders', 'trail');
      expect((await flow.target.run('SELECT FROM trail')).length).toBeGreaterThan(500);
    },
  );

  test('a crash at each step between written and checkpointed loses and doubles nothing', async () => {
    const flow = await createFlow(ORDERS + TRAIL);
    const crash = async (failpoint: string, ...args: string[]) => {
      await flow.source.run('UPDATE orders SET amount = amount + 1');
      const { code, stderr } = await flow.tailrace.spawn([...args, '--until-end'], { TAILRACE_FAILPOINT: failpoint })
        .ended;
      expect({ failpoint, code, stderr }).toMatchObject({ code: 1, stderr: expect.stringContaining('SIGKILL') });
    };
    await flow.apply();
    for (const failpoint of ['load-marked', 'load-copied']) await crash(failpoint, 'extract', 'run', 'copy');
    await flow.catchUp();
    for (const failpoint of ['log-file-created', 'log-written', 'log-synced', 'log-marked', 'log-before-seal'])
      await crash(failpoint, 'logger', 'run', 'shop');
    for (const failpoint of ['target-applied:2', 'target-tokens-written:2'])
      await crash(failpoint, 'extract', 'run', 'copy');
    await flow.catchUp();
    await flow.expectSame('orders', 'trail');
  });

  test("a predecessor's fence that arrives late is taken back, but one that keeps coming stops the worker", async () => {
    const flow = await createFlow(ORDERS + TRAIL);
    const fenceAndWait = async () => {
      await flow.target.run('UPDATE _tailrace_applications SET epoch = epoch + 1');
      await flow.source.run('UPDATE orders SET amount = amount + 1');
      return flow.tailrace.attempt('wait', 'copy', '--timeout', '90');
    };
    await flow.apply();
    flow.tailrace.start();
    await flow.tailrace.wait('copy');
    for (let round = 0; round < 2; round++) expect(await fenceAndWait()).toMatchObject({ code: 0 });
    await flow.expectSame('orders', 'trail');
    expect(await fenceAndWait()).toMatchObject({ code: 1, stderr: expect.stringContaining('has taken over') });
  });

  test('workers outlast a crash of the database server, and its password changing', async () => {
    const flow = await createFlow(ORDERS + TRAIL);
    const { server } = flow.source;
    await flow.source.asAdmin(`CREATE ROLE rotated LOGIN REPLICATION PASSWORD 'first' IN ROLE cdc`);
    const config = flow.config();
    config.connections.shop.url = server.url(flow.source.name, 'rotated', 'first');
    await flow.tailrace.apply(config);
    flow.tailrace.start();
    await flow.tailrace.wait('copy');
    await flow.source.asAdmin(`ALTER ROLE rotated PASSWORD 'second'`);
    await server.restart({ crash: true });
    await flow.source.asAdmin('UPDATE orders SET amount = 1');
    await eventually(async () => (await flow.tailrace.status())[0].error).toContain('password');
    config.connections.shop.url = server.url(flow.source.name, 'rotated', 'second');
    await flow.tailrace.apply(config);
    await flow.tailrace.wait('copy');
    expect(await flow.target.asAdmin('SELECT FROM trail')).toHaveLength(3);
    expect((await flow.tailrace.status()).map(({ state, error }) => [state, error])).toEqual([
      ['running', null],
      ['running', null],
    ]);
  });
});
