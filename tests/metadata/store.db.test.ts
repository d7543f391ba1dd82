import { readdirSync, readFileSync } from 'node:fs';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { auditChoices } from '@/server/control/access/audit-log';
import { issueSetupCode } from '@/server/control/access/first-admin';
import { logIn } from '@/server/control/access/login';
import { localActor } from '@/server/control/actor';
import { readStoredDefinitions } from '@/server/control/config/definitions';
import { closeMetadata, DbNull, metadata } from '@/server/control/metadata';
import { openPostgresql } from '@/server/control/metadata/postgresql';
import { Lease } from '@/server/control/workers/lease';
import { messageOf } from '@/server/errors';
import { Caller, useHome } from '@/tests/access/site';
import { install } from '@/tests/e2e/flow';
import { PASSWORD, useServer } from '@/tests/sources/postgres/database';
import { missing } from '@/tests/support/servers';

const place = useHome();
const migrations = readdirSync('prisma/migrations').sort();

test('the newest migration was written from the present schema', () => {
  const written = readFileSync(`prisma/migrations/${migrations.at(-1)}/schema.prisma.txt`, 'utf8');
  expect(written, 'Run: npm run migration -- NAME').toBe(readFileSync('prisma/schema.prisma', 'utf8'));
});

function storeSuite(migrationsTable: string) {
  test('processes that start together on an empty store migrate it once', async () => {
    const tailrace = await install({
      TAILRACE_HOME: place.home,
      TAILRACE_DATABASE_URL: process.env.TAILRACE_DATABASE_URL,
    });
    await Promise.all([1, 2, 3].map(() => tailrace.run('user', 'list')));
    const applied = await (await metadata()).$queryRawUnsafe(`SELECT name FROM ${migrationsTable} ORDER BY name`);
    expect(applied).toEqual(migrations.map((name) => ({ name })));
  });

  test('a store from a newer release is refused', async () => {
    await (await metadata()).$executeRawUnsafe(`INSERT INTO ${migrationsTable} VALUES ('9999-future')`);
    await closeMetadata();
    await expect(metadata()).rejects.toThrow(/newer release.*9999-future/);
  });

  test('values come back exactly, and a removal cascades', async () => {
    const database = await metadata();
    await database.connection.create({ data: { name: 'c', kind: 'file', sealedUrl: '', template: '', address: '' } });
    const config = { 'ü "😀"': ['\\', '9007199254740993', null] };
    const group = { name: 'g', captureId: 'g', connectionName: 'c', mode: 'batch', config };
    await database.group.create({ data: { ...group, origin: DbNull } });
    const positions = { startPosition: '', endPosition: '', endRestart: '' };
    const figures = { bytes: 2n ** 63n - 1n, changes: 0n, uows: 0n, openedAt: new Date('2026-03-29T01:30:00.123Z') };
    await database.logFile.create({ data: { groupName: 'g', number: 1, tables: {}, ...positions, ...figures } });

    expect(await database.group.findFirst()).toMatchObject({ ...group, origin: null });
    expect(await database.logFile.findFirst()).toMatchObject(figures);
    await database.group.delete({ where: { name: 'g' } });
    expect(await database.logFile.count()).toBe(0);
  });

  test('a failed transaction takes back its own writes only', async () => {
    const database = await metadata();
    const { setting } = database;
    const missingRow = await setting.delete({ where: { name: 'absent' } }).catch(messageOf);
    expect(missingRow).toMatch(/^The metadata database: \w/);
    let beside;
    const failing = database.$transaction(async (transaction) => {
      await transaction.setting.create({ data: { name: 'inside', value: 1 } });
      beside = Promise.resolve(setting.create({ data: { name: 'beside', value: 1 } }));
      await transaction.setting.create({ data: { name: 'inside', value: 2 } });
    });
    await expect(failing).rejects.toThrow('Unique constraint');
    await beside;
    expect(await setting.findMany()).toMatchObject([{ name: 'beside' }]);
  });

  test('of several claims to one lease, one wins', async () => {
    const claims = await Promise.all([1, 2, 3, 4].map(() => Lease.claim({ kind: 'logger', name: 'g' })));
    const won = claims.filter(Boolean);
    await Promise.all(won.map((lease) => lease!.release()));
    expect(won).toHaveLength(1);
  });

  test('set-up, login, tokens, secrets and the audit log work', async () => {
    const [code, password] = [await issueSetupCode(), 'a long passphrase'];
    const create = (name) => new Caller().status('POST /first-admin', { code, name, password });
    expect((await Promise.all([create('ann'), create('bob')])).sort()).toEqual([204, 403]);
    const { name } = (await (await metadata()).user.findFirst())!;
    const admin = await new Caller((await logIn(name, password, 'here')) as object).withToken();

    const url = 'postgres://cdc:s3cret@db.test/shop';
    await admin.call('PUT /connections/{name}', { name: 'shop', config: { url } });
    expect((await readStoredDefinitions()).connections.get('shop')!.url).toBe(url);
    expect(JSON.stringify(await (await metadata()).connection.findMany())).not.toContain('s3cret');
    await admin.call('DELETE /connections/{name}', { name: 'shop' });
    expect(await admin.status('GET /connections/{name}', { name: 'shop' })).toBe(404);
    expect(await auditChoices(localActor())).toEqual({ actors: [name], actions: ['create', 'log in', 'remove'] });
  });
}

describe('metadata in SQLite', () => storeSuite('_migrations'));

describe.skipIf(missing('postgres-18'))('metadata in PostgreSQL', () => {
  const postgres = useServer();
  let database;
  beforeEach(async () => {
    database = await postgres.createDatabase();
    // Times must not depend on the server's zone.
    await database.asAdmin(`ALTER DATABASE ${database.name} SET timezone = 'Asia/Kolkata'`);
    vi.stubEnv('TAILRACE_DATABASE_URL', postgres.server.url(database.name, 'app', PASSWORD));
  });

  storeSuite('tailrace._migrations');

  test('its tables stay out of public, and need no more than a schema of their own', async () => {
    await database.asAdmin('CREATE ROLE lean LOGIN');
    const url = postgres.server.url(database.name, 'lean', PASSWORD);
    await expect(openPostgresql(url)).rejects.toMatchObject({ fix: expect.stringContaining('CREATE SCHEMA tailrace') });
    await database.asAdmin('CREATE SCHEMA tailrace AUTHORIZATION lean');
    await (await openPostgresql(url)).$disconnect();
    const schemas = await database.asAdmin(`SELECT DISTINCT schemaname FROM pg_tables WHERE tableowner = 'lean'`);
    expect(schemas).toEqual([{ schemaname: 'tailrace' }]);
  });

  test('while it is down the API says so, and logs nobody out', async () => {
    const viewer = await Caller.as('viewer');
    await postgres.server.halt({ crash: true });
    const { status, error } = await viewer.attempt('GET /workers').finally(() => postgres.server.resume());
    expect([status, error.message]).toEqual([503, expect.stringContaining('metadata database')]);
    expect(await viewer.status('GET /workers')).toBe(200);
  });
});
