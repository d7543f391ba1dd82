import { expect, test } from 'vitest';
import { connectionString, parseDb2Url } from '@/server/databases/db2/connection-url';
import { connectDb2, type IbmDb } from '@/server/databases/db2/driver';
import { range, stopped } from '../models/harness';

const URL = 'db2://cdc:secret@db.invalid/SHOP';

/** Behaves as the source of ibm_db 4.1 says it does. */
function open(fetchN: (count: number) => unknown[], columns = ['A']) {
  class Database {
    open = async () => {};
    close = async () => {};
    queryResult = async () => [
      { fetchN: async (count) => fetchN(count), getColumnNamesSync: () => columns, close: async () => {} },
    ];
  }
  return connectDb2(parseDb2Url(URL), { Database } as unknown as IbmDb);
}

test.each([0, 499, 500, 1001])('%i rows are fetched whole', async (count) => {
  const left = range(count);
  expect(await (await open((size) => left.splice(0, size))).query('SELECT')).toEqual(range(count));
});

test('a first fetch that fails in silence is not taken for an empty result', async () => {
  const session = await open(() => [], []);
  await expect(session.query('\n SELECT 1')).rejects.toMatchObject({ code: 'connection-failed' });
  expect(await session.query('DELETE')).toEqual([]);
});

test.each([
  [-911, '40001', 'busy'],
  [-30_081, '08001', 'connection-failed'],
  [-30_082, '08001', 'login-refused'],
  [-551, '42501', 'prerequisite'],
  [-1598, '42968', 'prerequisite'],
])('SQL code %i is classed', async (sqlcode, sqlstate, code) => {
  const session = await open(() => {
    throw { sqlcode, sqlstate, message: '[IBM][CLI Driver] SQL0000N Words.' };
  });
  await expect(session.query('SELECT')).rejects.toMatchObject(stopped(code, /: SQL0000N Words\.$/));
});

test('a remote server must prove its name, and a semicolon cannot add a setting', () => {
  expect(connectionString(parseDb2Url(URL))).toContain('SECURITY=SSL;SSLClientHostnameValidation=Basic;');
  expect(() => connectionString(parseDb2Url(URL.replace('secret', 'a%3BSECURITY=x')))).toThrow(
    /^[^=]*semicolon in PWD/,
  );
});

test.each(['vsam', 'IMS', 'adabas', 'idms', 'datacom'])('%s is refused by name', (name) => {
  expect(() => parseDb2Url(`${URL}?platform=${name}`)).toThrow(`${name.toUpperCase()} is not supported as a source`);
});
