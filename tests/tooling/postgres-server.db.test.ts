import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Child } from '@/demo/servers/child';
import { embeddedPostgresBinDir } from '@/demo/servers/embedded-postgres';
import { isPortFree } from '@/demo/servers/free-port';
import { missing, postgresVersions, startPostgres } from '@/tests/support/servers';

async function start(options) {
  const server = await startPostgres(options);
  onTestFinished(() => server.stop());
  return server;
}

async function whoAmI(config) {
  const client = new pg.Client(config);
  await client.connect();
  const { rows } = await client.query('SELECT current_user');
  await client.end();
  return rows[0].current_user;
}

for (const version of postgresVersions) {
  test.skipIf(missing(`postgres-${version}`))(`PostgreSQL ${version} starts, ready for logical decoding`, async () => {
    const server = await start({ version });
    const [{ server_version }] = await server.query('postgres', 'SHOW server_version');
    expect([parseInt(server_version), server.version]).toEqual([version, version]);
    expect(await server.query('postgres', `SELECT pg_create_logical_replication_slot('s', 'pgoutput')`)).toHaveLength(
      1,
    );
    await expect(whoAmI(server.url('postgres', 'postgres', 'wrong'))).rejects.toThrow('password authentication failed');
    await server.stop();
    expect(existsSync(dirname(server.dataDir))).toBe(false);
  });
}

test('the PostgreSQL that comes through npm starts, ready for logical decoding', async () => {
  const server = await start({ binDir: await embeddedPostgresBinDir() });
  expect(await server.query('postgres', `SELECT pg_create_logical_replication_slot('s', 'pgoutput')`)).toHaveLength(1);
});

describe.skipIf(missing('postgres-18'))('a PostgreSQL server', () => {
  test('keeps its port and data through a halt and a crash', async () => {
    const server = await start({ settings: { cluster_name: "it's" } });
    await server.query('postgres', 'CREATE TABLE kept AS SELECT 1 AS id');
    await server.halt();
    expect(await isPortFree(server.port)).toBe(true);
    await server.resume();
    expect(server.log).not.toContain('automatic recovery');
    await server.restart({ crash: true });
    expect(server.log).toContain('automatic recovery');
    const rows = await server.query('postgres', `SELECT id, current_setting('cluster_name') AS name FROM kept`);
    expect(rows).toEqual([{ id: 1, name: "it's" }]);
  });

  test('that cannot start says why', async () => {
    await expect(startPostgres({ settings: { wal_level: 'loud' } })).rejects.toThrow('invalid value for parameter');
  });

  test.skipIf(missing('openssl'))('with TLS is trusted as localhost only, and takes client certificates', async () => {
    const server = await start({ tls: true, hba: ['hostssl all ada 127.0.0.1/32 cert'] });
    await server.query('postgres', 'CREATE ROLE ada LOGIN');
    const { certFile, keyFile } = await server.tls.issueClientCertificate('ada');
    const [ca, cert, key] = [server.tls.caFile, certFile, keyFile].map((file) => readFileSync(file));
    const login = { host: 'localhost', port: server.port, user: 'ada', database: 'postgres' };
    expect(await whoAmI({ ...login, ssl: { ca, cert, key } })).toBe('ada');
    await expect(whoAmI({ ...login, ssl: { ca } })).rejects.toThrow('requires a valid client certificate');
    await expect(whoAmI({ ...login, ssl: { cert, key } })).rejects.toThrow('certificate');
    const byAddress = { ...login, host: '127.0.0.1', ssl: { ca, cert, key, host: '127.0.0.1' } };
    await expect(whoAmI(byAddress)).rejects.toThrow('does not match');
  });

  test('goes, with its folder, when the process that started it is killed', async () => {
    const script = `
      import { startPostgres } from './demo/servers/postgres';
      const { port, dataDir } = await startPostgres();
      console.log(JSON.stringify({ port, dataDir }));`;
    const parent = new Child(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script]);
    await parent.waitUntil(() => parent.output.includes('}\n'));
    const { port, dataDir } = JSON.parse(parent.output);
    expect(await isPortFree(port)).toBe(false);
    await parent.stop('SIGKILL');
    await expect.poll(() => isPortFree(port), { timeout: 15_000 }).toBe(true);
    await expect.poll(() => existsSync(dirname(dataDir)), { timeout: 15_000 }).toBe(false);
  });
});
