import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseSqlServerUrl } from '@/server/databases/sqlserver/connection-url';
import { connectSqlServer } from '@/server/databases/sqlserver/driver';
import { range, stopped } from '../models/harness';
import { error, result, startTds } from './tds-server';

async function open(answer: Parameters<typeof startTds>[0]) {
  const server = await startTds(answer);
  const session = await connectSqlServer(parseSqlServerUrl(server.url));
  onTestFinished(() => session.close());
  const readAll = async () => {
    const batches = [];
    for await (const rows of session.batches('probe')) {
      batches.push(rows);
      await sleep(5);
    }
    return batches;
  };
  return { server, session, readAll };
}

const many = range(2000).map((id) => [`${id}`, '\uFEFF😀'.padEnd(4000, 'x')]);

test('the real driver binds an LSN as bytes, and gives rows by name', async () => {
  const lsn = Buffer.from('0000003b000001f00004', 'hex');
  const { session } = await open((request) => ({ tokens: result(['bound'], [[`${request.includes(lsn)}`]]) }));
  expect(await session.query('probe', { lsn, limit: 5, name: 't' })).toEqual([{ bound: 'true' }]);
});

test('a large result comes whole and in bounded batches, and the session goes on', async () => {
  const { readAll } = await open(() => ({ tokens: result(['', ''], many) }));
  for (const batches of [await readAll(), await readAll()]) {
    expect(batches.length).toBeGreaterThan(2);
    expect(batches.flat().join() === many.join()).toBe(true);
  }
});

test('an error after some rows is not taken for their end', async () => {
  const tokens = Buffer.concat([result(['a'], [['1']]), error(1205, 'Deadlock victim.')]);
  const { session, readAll } = await open(() => ({ tokens }));
  await expect(readAll()).rejects.toMatchObject(stopped('busy', /Deadlock victim.*1205/));
  await expect(session.query('probe')).rejects.toMatchObject({ code: 'busy' });
});

test.each([1, 1000])('nor is a connection that ends after %i rows', async (count) => {
  const answer = vi.fn(() => ({ tokens: result(['', ''], many.slice(0, count)), drop: true }));
  const { readAll } = await open(answer);
  await expect(readAll()).rejects.toMatchObject({ code: 'connection-failed' });
  expect(answer).toHaveBeenCalledOnce();
});

test("a lost connection is not replaced, since a load's snapshot goes with it", async () => {
  const { server, session } = await open(() => ({ tokens: result(['a'], [['1']]) }));
  await session.query('probe');
  server.dropAll();
  await sleep(20);
  await expect(session.query('probe')).rejects.toMatchObject({ code: 'connection-failed' });
});

test('a refused login says what to check', async () => {
  const { url } = await startTds(() => ({ tokens: Buffer.alloc(0) }), error(18_456, "Login failed for user 'cdc'."));
  await expect(connectSqlServer(parseSqlServerUrl(url))).rejects.toMatchObject(
    stopped('login-refused', /Login failed/),
  );
});

test('a server that offers no TLS is refused where TLS is wanted', async () => {
  const { url } = await startTds(() => ({ tokens: Buffer.alloc(0) }));
  const connecting = connectSqlServer(parseSqlServerUrl(`${url}?sslmode=verify-full&connect_timeout=1`));
  await expect(connecting.then((session) => session.close())).rejects.toMatchObject({ code: 'login-refused' });
});
