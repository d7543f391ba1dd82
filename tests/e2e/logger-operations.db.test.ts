import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { missing } from '@/tests/support/servers';
import { eventually, type Flow, ORDERS, useFlows } from './flow';

async function logFolder({ tailrace }: Flow) {
  const [id] = await readdir(join(tailrace.home, 'logs'));
  const path = join(tailrace.home, 'logs', id);
  return { path, file: (number: number, kind = 'log') => join(path, `${String(number).padStart(10, '0')}.${kind}`) };
}

const json = async ({ tailrace }: Flow, ...args: string[]) =>
  JSON.parse((await tailrace.attempt(...args, '--json')).stdout);
const inserts = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, at) => `INSERT INTO orders VALUES (${first + at}, 'confidential')`);

describe.skipIf(missing('postgres-18'))('Logger operations', () => {
  const createFlow = useFlows();

  test('an encrypted log holds no row in clear, takes a new password in place, and is restored only with it', async () => {
    const flow = await createFlow(ORDERS, { OLD: 'first password', NEW: 'second password' });
    const { tailrace, source } = flow;
    await flow.apply({ encryption: { password: '${OLD}' } });
    await flow.catchUp();
    await source.run(...inserts(4, 5));
    await flow.catchUp();
    const { path, file } = await logFolder(flow);
    const before = await readFile(file(2));
    for (const entry of await readdir(tailrace.home, { recursive: true, withFileTypes: true })) {
      if (entry.isFile())
        expect(await readFile(join(entry.parentPath, entry.name), 'latin1'), entry.name).not.toMatch(
          /confidential|first password/,
        );
    }

    await flow.apply({ encryption: { password: '${NEW}', bits: 128 }, compression: 'lz4' });
    await source.run(...inserts(6, 6));
    await flow.catchUp();
    await flow.expectSame('orders');
    expect(await readFile(file(2))).toEqual(before);

    const backup = await tailrace.scratch.write('cdct.json', await tailrace.run('cdct', 'backup', 'shop'));
    await rm(join(path, 'key'));
    const restore = (...args: string[]) => tailrace.attempt('cdct', 'restore', 'shop', '-f', backup, ...args);
    expect(await restore()).toMatchObject({ code: 2, stderr: expect.stringContaining('encrypted') });
    expect(await restore('--password-env', 'OLD')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('password does not open'),
    });
    expect(await restore('--password-env', 'NEW')).toMatchObject({ code: 0 });
    expect(await readdir(path)).toContain('key');
    expect(await flow.dump()).toHaveLength(3);
  });

  test('the CDCT is rebuilt from the files, and a check finds the missing and the damaged', async () => {
    const flow = await createFlow();
    await flow.apply({ fileSwitch: { records: 1 } }, null);
    await flow.source.run(...inserts(4, 7));
    await flow.tailrace.run('logger', 'cycle', 'shop');
    const entries = async () =>
      (await json(flow, 'cdct', 'report', 'shop')).files.map(({ closedAt: _closedAt, ...entry }) => entry);
    const original = await entries();
    expect(original.slice(0, 4)).toMatchObject(
      Array(4).fill({ changes: 1, tables: { 'public.orders': { inserts: 1 } } }),
    );

    const { file } = await logFolder(flow);
    await rm(file(1, 'seal'));
    await writeFile(file(2, 'seal'), 'scribble');
    await flow.tailrace.run('cdct', 'rebuild', 'shop');
    expect(await entries()).toEqual(original);

    await rm(file(2));
    const bytes = await readFile(file(3));
    bytes[bytes.length - 20] ^= 1;
    await writeFile(file(3), bytes);
    expect((await json(flow, 'cdct', 'check', 'shop')).findings).toMatchObject([
      { kind: 'missing', file: file(2) },
      { kind: 'damaged', file: file(3) },
    ]);
  });

  test('retention waits for an application that has not read the files, and names it', async () => {
    const flow = await createFlow();
    const { tailrace } = flow;
    const group = { fileSwitch: { records: 1 }, retention: { gigabytes: 1e-9 } };
    await flow.apply(group);
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    await flow.source.run(...inserts(4, 7));
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    expect(await tailrace.run('cdct', 'expire', 'shop')).toMatch(
      /Deleted 0 files.*\ncopy holds back [34] expired files/,
    );
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    await flow.source.run(...inserts(8, 8));
    await flow.catchUp();
    await flow.expectSame('orders');
    expect((await flow.dump()).map(({ after }) => after.id)).not.toContain('6');

    await flow.apply({ ...group, retention: { gigabytes: 1e-9, unread: 'delete' } });
    await flow.source.run(...inserts(9, 12));
    expect(await flow.catchUp()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No log file holds the changes'),
    });
  });

  test('a running Logger switches files, counts, skips Condense Full and shuts down after a last cycle', async () => {
    const flow = await createFlow(`${ORDERS} CREATE TABLE totals (id int PRIMARY KEY)`);
    const { tailrace, source } = flow;
    await flow.apply({ tables: ['orders', { name: 'totals', condense: 'full' }] }, { mode: 'batch' });
    const listener = tailrace.start();
    await source.run(...inserts(4, 5), 'INSERT INTO totals VALUES (1)');
    await tailrace.wait('shop');
    expect(await json(flow, 'logger', 'switch', 'shop')).toEqual({ closed: 1 });
    expect(await json(flow, 'logger', 'stats', 'shop')).toMatchObject({
      status: { state: 'running', notes: [{ message: expect.stringContaining('skips public.totals') }] },
      tables: [{ table: 'public.orders', inserts: 2 }],
    });

    await source.run(...inserts(6, 6));
    await tailrace.run('logger', 'shutdown', 'shop', '--after-cycle');
    expect(listener.workers().size).toBe(0);
    expect(await flow.dump()).toHaveLength(3);
    await tailrace.run('restart', 'copy');
    await eventually(() => flow.target.run('SELECT FROM orders').catch(() => [])).toHaveLength(6);
    await expect(
      flow.apply({ tables: [{ name: 'totals', condense: 'full' }] }, { mode: 'batch', tables: ['totals'] }),
    ).rejects.toThrow(/condense part/);
  });

  test('after a special start the log is kept, and a reader stops at the hole until it is moved on', async () => {
    const flow = await createFlow();
    const { tailrace, source, target } = flow;
    await flow.apply({}, { initialLoad: false });
    await source.run(...inserts(4, 4));
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await source.run(...inserts(5, 5));
    const { special } = await json(flow, 'tokens', 'generate', 'shop');
    await tailrace.run(
      'logger',
      'special-start',
      'shop',
      '--sequence',
      special.sequence,
      '--restart',
      special.restart,
      '--yes',
    );
    await source.run(...inserts(6, 6));
    expect(await flow.catchUp()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/special start.*\n.*--log-file 2/),
    });
    expect((await flow.dump()).map(({ after }) => after.id)).toEqual(['4', '6']);
    await tailrace.run('tokens', 'set', 'copy', '--log-file', '2', '--yes');
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    expect(await target.run('SELECT id FROM orders ORDER BY id')).toEqual([{ id: 4 }, { id: 6 }]);
  });

  test('a full disk pauses capture, which resumes by itself with nothing lost', async () => {
    const flow = await createFlow();
    const { tailrace, source } = flow;
    const flag = join(tailrace.scratch.path, 'full');
    await flow.apply();
    const preload = new URL('../../torture/preload/full-disk.js', import.meta.url);
    tailrace.start({ NODE_OPTIONS: `--import ${preload}`, FULL_WHILE_EXISTS: flag });
    await tailrace.wait('copy');
    await writeFile(flag, '');
    await source.run(...inserts(4, 9));
    await eventually(async () => (await tailrace.status())[0].error).toBe('The disk is full.');
    await rm(flag);
    await tailrace.wait('copy');
    await flow.expectSame('orders');
  });

  test('twenty Loggers run under one Listener', async () => {
    const names = Array.from({ length: 20 }, (_, at) => `t${at}`);
    const flow = await createFlow(names.map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY)`).join(';'));
    const groups = Object.fromEntries(names.map((name) => [name, { connection: 'shop', tables: [name] }]));
    await flow.tailrace.apply({ connections: flow.config().connections, groups });
    const listener = flow.tailrace.start();
    await flow.source.run(...names.map((name) => `INSERT INTO ${name} VALUES (1)`));
    await eventually(async () =>
      (await flow.tailrace.status()).map(({ state, activity }) => [state, activity?.rows]),
    ).toEqual(Array(20).fill(['running', 1]));
    expect(listener.workers().size).toBe(20);
  });
});
