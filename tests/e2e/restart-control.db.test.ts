import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { missing } from '@/tests/support/servers';
import { eventually, type Flow, useFlows } from './flow';

const TABLES = 'CREATE TABLE a (id int PRIMARY KEY, note text); CREATE TABLE b (id int PRIMARY KEY)';
const ids = async ({ target }: Flow, table: string) =>
  (await target.run(`SELECT id FROM ${table} ORDER BY id`)).map(({ id }) => id);
const both = (id: number) => `INSERT INTO a VALUES (${id}); INSERT INTO b VALUES (${id})`;
const now = async ({ source }: Flow) =>
  (await source.run('SELECT pg_sleep(0.01), clock_timestamp()::timestamptz(3)::text AS time, pg_sleep(0.01)'))[0].time;

describe.skipIf(missing('postgres-18'))('restart control', () => {
  const createFlow = useFlows();

  test('one table rewinds to a time, a UOW or a history entry, as its preview says', async () => {
    const flow = await createFlow(TABLES);
    const { tailrace, source, target } = flow;
    await flow.apply({ fileSwitch: { records: 3 } });
    await flow.catchUp();
    await source.run(both(1));
    const time = await now(flow);
    await source.run(both(2), both(3), `UPDATE a SET note = 'changed'`);
    await flow.catchUp();

    const preview = async (...args: string[]) =>
      JSON.parse(await tailrace.run('tokens', 'set', 'copy', ...args, '--preview', '--json')).tables;
    const { uow } = (await flow.dump()).find(({ after }) => after.id === '3');
    expect(await preview('a', '--uow', uow)).toMatchObject([{ table: 'public.a', redelivered: 4, skipped: 0 }]);
    expect(await preview('b', '--history', '1')).toMatchObject([{ table: 'public.b', redelivered: 3 }]);
    expect(await tailrace.attempt('tokens', 'set', 'copy', '--time', '2027-01-01 10:00')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('zone'),
    });

    for (const faulty of [
      ['set', 'copy', '--oldest', '--cold', '--yes'],
      ['history', 'copy', '--before', 'last'],
    ])
      expect(await tailrace.attempt('tokens', ...faulty)).toMatchObject({ code: 2 });

    await target.run('DELETE FROM a WHERE id <= 2', 'DELETE FROM b');
    expect(await tailrace.run('tokens', 'set', 'copy', 'a', '--time', time, '--yes')).toMatch(/public\.a .* 5 +0\n/);
    expect(await flow.catchUp()).toMatchObject({ code: 0 });
    await flow.expectSame('a');
    expect(await ids(flow, 'b')).toEqual([]);
    expect(await tailrace.run('tokens', 'history', 'copy')).toMatch(/move +public\.a/);
  });

  test('cold, warm and recovery starts follow the token file', async () => {
    const flow = await createFlow(TABLES);
    const { tailrace, source, target } = flow;
    const run = async (text: string, start: string) => {
      const file = await tailrace.scratch.write('tokens.txt', text);
      const outcome = await tailrace.attempt(
        'extract',
        'run',
        'copy',
        '--until-end',
        '--start',
        start,
        '--token-file',
        file,
      );
      return { ...outcome, left: await readFile(file, 'utf8') };
    };
    await flow.apply({}, { initialLoad: false });
    await source.run(both(1));
    await flow.catchUp();
    const afterFirst = (await run('', 'recover')).left;
    const onlyA = afterFirst.replace(/^public\.b.*\n/gm, '');
    await source.run(both(2));
    await flow.catchUp();

    await target.run('TRUNCATE a, b');
    expect(await run(onlyA, 'warm')).toMatchObject({ code: 0, left: '' });
    expect([await ids(flow, 'a'), await ids(flow, 'b')]).toEqual([[2], []]);
    await run(onlyA, 'cold');
    expect([await ids(flow, 'a'), await ids(flow, 'b')]).toEqual([[2], [2]]);

    await source.run(both(3));
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await run('restart1=CURRENT_RESTART\r\nRestart2=current_restart\r\nb=00\r\nb=00\r\n', 'cold');
    expect([await ids(flow, 'a'), await ids(flow, 'b')]).toEqual([[2], [1, 2, 3]]);

    const refused = (pattern: RegExp) => ({ code: 2, stderr: expect.stringMatching(pattern) });
    expect(await run('dfshop.a_a=0000016B3748\ndfshop.a_a=016B3600', 'warm')).toMatchObject(
      refused(/PowerExchange extraction map[^]*cut over/),
    );
    const otherServer = onlyA.replace(/(=\w{16})\w{16}(\w{8})$/m, '$11234567812345678$2');
    expect(await run(otherServer, 'warm')).toMatchObject({
      ...refused(/not from the source of shop/),
      left: otherServer,
    });
    expect(await tailrace.run('logger', 'cold-start', 'shop', '--yes')).not.toContain('--prune');
  });

  test('a run that is refused moves no token', async () => {
    const flow = await createFlow(TABLES);
    const { tailrace } = flow;
    await flow.apply({}, { initialLoad: false });
    await flow.source.run(both(1));
    tailrace.start();
    await tailrace.wait('copy');

    expect(await tailrace.attempt('extract', 'run', 'copy', '--start', 'cold')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already running'),
    });
    expect(await tailrace.attempt('publish', 'run', 'copy', '--start', 'cold')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no publisher copy'),
    });
    expect(await tailrace.run('tokens', 'history', 'copy')).not.toMatch(/move/);
  });

  test('a fresh target is replayed up to a moment, and a target that lost its tokens stops', async () => {
    const flow = await createFlow(TABLES);
    await flow.apply({}, null);
    await flow.source.run(both(1), both(2));
    const until = await now(flow);
    await flow.source.run('DELETE FROM a');
    await flow.apply({}, { initialLoad: false, until });
    await flow.tailrace.run('logger', 'run', 'shop', '--until-end');
    await flow.tailrace.run('extract', 'run', 'copy');
    expect(await ids(flow, 'a')).toEqual([1, 2]);

    await flow.target.run('DELETE FROM _tailrace_applications');
    expect(await flow.tailrace.attempt('extract', 'run', 'copy')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no longer has the restart tokens'),
    });
  });

  test('a run ends at its event table or when idle, and the Listener leaves it ended', async () => {
    const flow = await createFlow(TABLES);
    const { tailrace } = flow;
    await flow.apply({}, { initialLoad: false, tables: ['a'], eventTable: 'B', idleSeconds: 0.5 });
    await flow.source.run(
      'INSERT INTO a VALUES (1)',
      'INSERT INTO b VALUES (1); INSERT INTO a VALUES (2)',
      'INSERT INTO a VALUES (3)',
    );
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await tailrace.run('extract', 'run', 'copy');
    expect(await ids(flow, 'a')).toEqual([1, 2]);
    tailrace.start();
    await eventually(async () => (await tailrace.status())[1]).toMatchObject({
      state: 'stopped',
      paused: true,
      error: null,
    });
    expect(await ids(flow, 'a')).toEqual([1, 2, 3]);
  });
});
