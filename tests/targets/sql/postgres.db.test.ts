import { afterAll, beforeAll, describe } from 'vitest';
import { missing, type PostgresServer, startPostgres } from '@/tests/support/servers';
import { targetContract } from '../contract';
import { postgresSite } from './postgres-site';

describe.skipIf(missing('postgres-18'))('a PostgreSQL target', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());

  targetContract(() => postgresSite(server));
});
