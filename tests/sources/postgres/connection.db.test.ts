import { describe, expect, test } from 'vitest';
import { createAuthority } from '@/demo/servers/certificates';
import { tlsOptions } from '@/server/databases/tls';
import { parseUrl } from '@/server/databases/url';
import { toProblem } from '@/server/errors';
import { usingSource } from '@/server/sources';
import { missing } from '@/tests/support/servers';
import { TestCapture } from '../contract-adapter';
import { PASSWORD, selection, useServer } from './database';

const connect = (url: string) =>
  usingSource({ url, captureId: 'c', images: 'both' }, (source) => source.instance()).then(
    () => 'connected',
    toProblem,
  );

test('only this machine is reached without TLS, unless the URL says so', () => {
  const optionsFor = (host: string, query = '') => tlsOptions(host, new URLSearchParams(query));
  for (const host of ['localhost', '127.0.0.1', '::1', '/run/postgresql']) expect(optionsFor(host)).toBeUndefined();
  for (const host of ['db.example', '192.0.2.1', '127.example', 'localhost.example']) {
    expect(optionsFor(host)).toMatchObject({ rejectUnauthorized: true });
    expect(optionsFor(host)).not.toHaveProperty('checkServerIdentity');
    expect(optionsFor(host, 'sslmode=disable')).toBeUndefined();
  }
});

test.each(['a@b/hunter2', 'a@b?hunter2', 'a@b?hunter2=x', '@b/hunter2'])(
  'no part of the raw password %s is taken for a host, a database or a parameter',
  (password) => {
    expect(() => parseUrl(`postgres://cdc:${password}@localhost/shop`)).toThrow('The connection URL is not valid.');
  },
);

describe.skipIf(missing('postgres-18', 'openssl'))('connecting to PostgreSQL', () => {
  const shared = useServer({ tls: true, hba: ['hostssl all holder 127.0.0.1/32 cert'] });
  const urlWith = (query: string, host = 'localhost', login = `cdc:${PASSWORD}`, database = 'postgres') =>
    `postgres://${login}@${host}:${shared.server.port}/${database}?${query}`;
  const refused = { code: 'login-refused', retried: false, fix: expect.stringContaining('sslrootcert') };

  test('verifies the authority and the host name, unless told not to', async () => {
    const ca = `sslrootcert=${shared.server.tls.caFile}`;
    const stranger = await createAuthority();
    expect(await connect(urlWith(ca))).toBe('connected');
    expect(await connect(urlWith('sslmode=verify-full'))).toMatchObject(refused);
    expect(await connect(urlWith(`sslrootcert=${stranger.caFile}`))).toMatchObject(refused);
    expect(await connect(urlWith(ca, '127.0.0.1'))).toMatchObject(refused);
    expect(await connect(urlWith(`${ca}&sslmode=verify-ca`, '127.0.0.1'))).toBe('connected');
    expect(await connect(urlWith('sslmode=require'))).toBe('connected');
    await stranger.remove();
  });

  test('streams and loads over TLS with a client certificate', async () => {
    const { tls } = shared.server;
    const database = await shared.createDatabase('CREATE TABLE t (id int PRIMARY KEY, pad text)');
    await database.asAdmin('CREATE ROLE holder LOGIN REPLICATION IN ROLE cdc');
    const { certFile, keyFile } = await tls.issueClientCertificate('holder');
    const url = urlWith(`sslrootcert=${tls.caFile}`, 'localhost', 'holder', database.name);
    expect(await connect(url)).toMatchObject({ code: 'login-refused' });
    const capture = await TestCapture.open({ url: `${url}&sslcert=${certFile}&sslkey=${keyFile}` });
    await capture.register([selection('t')]);
    await database.run(`INSERT INTO t SELECT generate_series(1, 5000), repeat('x', 1000)`);
    expect((await capture.read()).changes).toHaveLength(5000);
    expect((await capture.load()).rows.t).toHaveLength(5000);
  });

  test('names what is wrong with a URL, and never repeats its password', async () => {
    const faults = {
      'login-refused': [urlWith('', 'localhost', 'cdc:hunter2'), urlWith('', 'localhost', 'cdc')],
      'bad-config': [
        urlWith('', 'localhost', `cdc:${PASSWORD}`, 'nowhere'),
        ...['cdc:hunter2/x', 'cdc:hunter2#x', 'cdc:1?hunter2', 'cdc:hunter2%'].map((login) =>
          urlWith('', 'localhost', login),
        ),
        ...['sslmode=prefer', 'ssl=true', 'sslrootcert=missing.pem'].map((query) =>
          urlWith(query, 'localhost', 'cdc:hunter2'),
        ),
      ],
    };
    for (const [code, urls] of Object.entries(faults)) {
      for (const url of urls) {
        const problem = await connect(url);
        expect(problem, url).toMatchObject({ code, fix: expect.any(String) });
        expect(JSON.stringify(problem)).not.toContain('hunter2');
      }
    }
  });

  test('keeps its position when the password changes', async () => {
    const database = await shared.createDatabase('CREATE TABLE t (id int PRIMARY KEY)');
    const { readerId, origin, tables } = await database.capture(['t']);
    await database.run('INSERT INTO t VALUES (1)');
    await database.asAdmin(`ALTER ROLE cdc PASSWORD 'n@w/#é%'`);
    expect(await connect(database.url)).toMatchObject({ code: 'login-refused' });
    const url = shared.server.url(database.name, 'cdc', 'n@w/#é%');
    const capture = await TestCapture.open({ url }, { captureId: readerId });
    expect((await capture.read({ from: origin, tables })).changes).toHaveLength(1);
  });
});
