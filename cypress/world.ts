import { ADMIN_PASSWORD, type Databases } from '@/tests/browser/site';
import type { Logins } from './journeys';

const LIBRARY = `
  CREATE TABLE books (id integer PRIMARY KEY, title text, shelf text, cost numeric);
  CREATE TABLE members (id integer PRIMARY KEY, name text);
  CREATE TABLE visits (day date, count integer);
  INSERT INTO books SELECT n, 'Book ' || n, 'A' || n, n FROM generate_series(1, 3) n;
  INSERT INTO members VALUES (1, 'Inês')`;

/** The databases that the journeys start from. `newcomer` still lacks the right to replicate. */
export async function prepareWorld(postgres: Databases): Promise<Logins> {
  const { password, superuserUrl } = postgres;
  await postgres.create('library', LIBRARY);
  await postgres.create('archive');
  await postgres.query('postgres', `CREATE ROLE newcomer LOGIN PASSWORD '${password}' IN ROLE app`, 'superuser');
  return { admin: ADMIN_PASSWORD, port: new URL(superuserUrl).port, password };
}

/** The one value of a query, as text. Null while it fails, as when its table is yet to be created. */
export function valueOf(postgres: Databases, database: string, query: string): Promise<string | null> {
  return postgres.query(database, `SELECT (${query})::text AS value`).then(
    ([row]: { value: string }[]) => row!.value,
    () => null,
  );
}
