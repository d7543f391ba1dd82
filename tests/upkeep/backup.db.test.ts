import { existsSync } from 'node:fs';
import { cp, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { localActor } from '@/server/control/actor';
import { backUp } from '@/server/control/backup/backup';
import { restore } from '@/server/control/backup/restore';
import { delegateOf, metadataTables } from '@/server/control/backup/tables';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { Prisma } from '@/server/control/metadata/generated/sqlite/client';
import { openSecret, sealSecret } from '@/server/control/secrets';
import { Lease } from '@/server/control/workers/lease';
import { install, ORDERS, useFlows } from '@/tests/e2e/flow';
import { missing } from '@/tests/support/servers';

const PASSWORD = 'a long backup password';
const actor = localActor();

/** Points this process at an installation, by default a new one. */
async function moveTo(home?: string, url = '') {
  await closeMetadata();
  home ??= (await install()).home;
  vi.stubEnv('TAILRACE_HOME', home);
  vi.stubEnv('TAILRACE_DATABASE_URL', url);
  return home;
}

async function smallBackup() {
  const home = await moveTo();
  const database = await metadata();
  const connection = { name: 'shop', kind: 'postgres', template: '', address: '' };
  await database.connection.create({ data: { ...connection, sealedUrl: sealSecret('postgres://secret') } });
  await database.group.create({
    data: { name: 'shop', captureId: 'c', connectionName: 'shop', mode: 'batch', config: {} },
  });
  const reader = { name: 'copy', id: 'i', kind: 'extraction', groupName: 'shop', targetName: 'shop', mode: 'batch' };
  await database.application.create({
    data: { ...reader, config: {}, directives: { 'public.t': { number: 1 } }, lastDirective: 1 },
  });
  await database.auditRecord.createMany({ data: Array(2500).fill({ actor: 'a', action: 'b', subject: 'c' }) });
  await backUp(actor, `${home}.backup`, PASSWORD);
  return `${home}.backup`;
}

afterEach(async () => {
  await closeMetadata();
  vi.unstubAllEnvs();
});

test('every table of the metadata is known to a backup', () => {
  expect(
    metadataTables()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(Object.keys(Prisma.ModelName).sort());
});

test('a backup is private, and nothing but the whole file with its password restores', async () => {
  const file = await smallBackup();
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  await expect(backUp(actor, file, PASSWORD)).rejects.toThrow('exists already');
  await expect(backUp(actor, `${file}2`, 'short')).rejects.toThrow('at least 12 characters');
  await expect(restore(actor, file, PASSWORD)).rejects.toThrow('has connections already');
  vi.stubEnv('TAILRACE_SECRET_KEY', 'k'.repeat(32));
  await expect(backUp(actor, `${file}2`, PASSWORD)).rejects.toThrow('another key');
  expect((await readdir(join(file, '..'))).sort()).toEqual(['home', 'home.backup']);

  const home = await moveTo();
  await expect(backUp(actor, `${file}2`, PASSWORD)).rejects.toThrow('There is no installation');
  await expect(restore(actor, file, PASSWORD)).rejects.toThrow('TAILRACE_SECRET_KEY is not the key in the backup');
  vi.stubEnv('TAILRACE_SECRET_KEY', '');
  await expect(restore(actor, file, 'another password')).rejects.toThrow('does not open with this password');
  const lines = (await readFile(file, 'utf8')).trim().split('\n');
  for (const damaged of [
    lines.slice(0, -1),
    lines.toSpliced(2, 1),
    lines.with(2, `AAAA${lines[2].slice(4)}`),
    lines.slice(1),
  ]) {
    await writeFile(`${file}2`, damaged.join('\n'));
    await expect(restore(actor, `${file}2`, PASSWORD)).rejects.toThrow(/is damaged|is not a Tailrace backup/);
  }
  const lease = await Lease.claim({ kind: 'lock', name: 'monitor' });
  await expect(restore(actor, file, PASSWORD)).rejects.toThrow('Tailrace is running');
  await lease!.release();
  expect([await (await metadata()).auditRecord.count(), existsSync(join(home, 'secret.key'))]).toEqual([0, false]);

  // A first start has made another key.
  sealSecret('anything');
  await writeFile(`${file}2`, `\ufeff${lines.join('\r\n')}\r\n`);
  expect(await restore(actor, `${file}2`, PASSWORD, { paused: true })).toMatchObject({ droppedOrders: ['copy'] });
  const database = await metadata();
  expect(openSecret((await database.connection.findFirstOrThrow()).sealedUrl)).toBe('postgres://secret');
  expect((await readdir(home)).filter((name) => name.startsWith('secret.key.before-'))).toHaveLength(1);
  expect(await database.application.findFirst()).toMatchObject({ directives: {}, lastDirective: 100_001 });
  expect([await database.auditRecord.count(), await database.worker.count({ where: { paused: true } })]).toEqual([
    2501, 2,
  ]);
});

describe.skipIf(missing('postgres-18'))('with a real flow', () => {
  const createFlow = useFlows();

  async function contents() {
    const tables = metadataTables().filter(({ name }) =>
      /^(Connection|Group|Registration.*|LogFile|TokenHistory)$/.test(name),
    );
    const database = await metadata();
    return Promise.all(
      tables.map((table) =>
        delegateOf(database, table).findMany({ orderBy: table.key.map((field) => ({ [field]: 'asc' })) }),
      ),
    );
  }

  test('an older backup goes on exactly, from SQLite to PostgreSQL and back, and stops if the log is lost', async () => {
    const flow = await createFlow(
      `${ORDERS} CREATE TABLE events (note text); ALTER TABLE events REPLICA IDENTITY FULL`,
      {
        TAILRACE_BACKUP_PASSWORD: PASSWORD,
      },
    );
    const { tailrace, source, target } = flow;
    const [first, second] = ['first', 'second'].map((name) => join(tailrace.scratch.path, name));
    const change = (note: string) =>
      source.run(`INSERT INTO events VALUES ('${note}'); UPDATE orders SET name = '${note}'`);
    await flow.apply({ encryption: { password: 'the log password' } });
    const listener = tailrace.start();
    await tailrace.wait('copy');
    await tailrace.run('backup', first);
    await change('after the backup');
    await tailrace.wait('copy');
    await listener.stop();
    await change('while nothing ran');

    const store = target.server;
    await store.query('postgres', 'CREATE DATABASE store OWNER app STRATEGY file_copy');
    const env = { TAILRACE_HOME: `${tailrace.home}2`, TAILRACE_DATABASE_URL: store.url('store', 'app', 'secret') };
    await cp(join(tailrace.home, 'logs'), join(env.TAILRACE_HOME, 'logs'), { recursive: true });
    Object.assign(tailrace.env, env);
    await tailrace.run('restore', first);
    expect(await flow.catchUp()).toMatchObject({ code: 0 });
    await flow.expectSame('orders', 'events');

    await moveTo(env.TAILRACE_HOME, env.TAILRACE_DATABASE_URL);
    const before = await contents();
    await backUp(actor, second, PASSWORD);
    Object.assign(tailrace.env, { TAILRACE_HOME: await moveTo(), TAILRACE_DATABASE_URL: undefined });
    await restore(actor, second, PASSWORD);
    expect(await contents()).toEqual(before);
    const logger = await tailrace.attempt('logger', 'run', 'shop', '--until-end');
    expect(logger).toMatchObject({ code: 1, stderr: expect.stringContaining('cold-start') });
  });
});
