import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { Installation } from '@/demo/installation';
import { localActor } from '@/server/control/actor';
import { applyConfig } from '@/server/control/config/apply';
import { readConfig } from '@/server/control/config/document';
import { closeMetadata } from '@/server/control/metadata';
import { markLogged } from '@/server/control/registrations';
import { readOrder } from '@/server/control/workers/orders';
import { capture } from '@/server/pipeline/capture';
import { extract } from '@/server/pipeline/extract';
import { Meter } from '@/server/pipeline/meter';
import type { Report } from '@/server/pipeline/reports';
import { RandomWriter } from '@/tests/sources/contract-workload';
import { insert, range, row } from '@/tests/sources/models/harness';
import { cdcSite, db2Site, distributionSite, oracleSite, type Site, usualColumns } from '@/tests/sources/models/sites';
import { PASSWORD, useServer } from '@/tests/sources/postgres/database';
import { missing } from '@/tests/support/servers';

/* Everything but the drivers is real. The models live in this process, so the pipelines run here too. */

const current = vi.hoisted(() => ({}) as { site: Site });
vi.mock('@/server/databases/oracle/driver', () => ({ connectOracle: () => current.site.model.connect() }));
vi.mock('@/server/databases/sqlserver/driver', () => ({ connectSqlServer: () => current.site.model.connect() }));
vi.mock('@/server/databases/db2/driver', () => ({ connectDb2: () => current.site.model.connect() }));

let tailrace: Installation;
/** A port of ours on which nothing listens: the near end of a connection that we hold open. */
let closedPort: number;

beforeAll(async () => {
  tailrace = await Installation.create();
  vi.stubEnv('TAILRACE_HOME', tailrace.home);
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const socket = connect((server.address() as AddressInfo).port, '127.0.0.1');
  await once(socket, 'connect');
  closedPort = socket.localPort!;
  return () => (socket.destroy(), void server.close());
});

afterAll(async () => {
  await closeMetadata();
  await tailrace.remove();
});

async function runToEnd(kind: 'logger' | 'extraction', name: string, group: string): Promise<void> {
  const { spec, registrations } = await readOrder({ kind, name, group }, true);
  const reports: Report[] = [];
  const report = (made: Report) => void reports.push(made);
  const meter = new Meter(report);
  await (kind === 'logger' ? capture : extract)(spec as never, report, meter, new AbortController().signal).finally(
    () => meter.stop(),
  );
  for (const made of reports) if (made.type === 'log-opened') await markLogged(group, registrations, made.end);
}

describe.skipIf(missing('postgres-18'))('from a model into PostgreSQL', () => {
  const postgres = useServer();

  async function setUp(group: string, site: Site, table: object, modes: string[]) {
    current.site = site;
    const target = await postgres.createDatabase();
    const config = {
      connections: {
        [group]: { url: site.url.replace('127.0.0.1', `127.0.0.1:${closedPort}`) },
        [`${group}-target`]: { url: target.server.url(target.name, 'app', PASSWORD) },
      },
      groups: { [group]: { connection: group, tables: [{ name: `${site.schema}.t`, ...table }] } },
      extractions: Object.fromEntries(
        modes.map((mode) => [`${group}-${mode}`, { group, target: `${group}-target`, mode, targetSchema: mode }]),
      ),
    };
    const apply = () => applyConfig(localActor(), readConfig(JSON.stringify(config), {}));
    await apply();
    async function catchUp() {
      await runToEnd('logger', group, group);
      for (const mode of modes) await runToEnd('extraction', `${group}-${mode}`, group);
    }
    return { target, apply, catchUp };
  }

  test.each([
    ['oracle', () => oracleSite(5)],
    ['cdc', () => cdcSite(5)],
    ['distribution', () => distributionSite(5)],
    ['db2', () => db2Site(5)],
  ])('%s: a load under writes and then the changes arrive in all three modes', async (group, create) => {
    const site: Site = create();
    site.createTable('t', usualColumns(site));
    site.model.run(insert(...range(120).map((id) => row(id, `it's ž😀 ${id}`))));
    const modes = ['continuous', 'batch', 'real-time'];
    const { target, catchUp } = await setUp(group, site, {}, modes);
    const writers = range(2).map((seed) => {
      const run = site.model.application();
      return new RandomWriter(
        async (step) => (await new Promise((done) => setTimeout(done, 1)), run(step as never)),
        ['t'],
        seed,
      );
    });
    let writing = true;
    const writes = writers.map(async (writer) => {
      while (writing) await writer.transact();
    });
    try {
      await catchUp();
    } finally {
      writing = false;
      await Promise.all(writes);
    }
    await catchUp();
    const expected = [...site.model.table('t').rows.values()].sort((a, b) => Number(a.id) - Number(b.id));
    expect(expected.length).toBeGreaterThan(120);
    for (const mode of modes) {
      expect(await target.run(`SELECT t.id::text, name, amount FROM "${mode}".t ORDER BY t.id`), mode).toEqual(
        expected,
      );
    }
  });

  test('a data map splits a Db2 column, in the load and in the stream', async () => {
    const site = db2Site();
    site.createTable('t', [usualColumns(site)[0], { name: 'record', type: 'CHAR FOR BIT DATA', length: 5 }]);
    site.model.run(insert({ id: '1', record: 'C1C212345C' }));
    const copybook = '01 R. 05 INITIALS PIC XX. 05 BALANCE PIC S9(3)V99 COMP-3.';
    const maps = { default: { dataMaps: [{ column: 'record', copybook }] } };
    const { target, catchUp } = await setUp('mapped', site, { maps }, ['continuous']);
    await catchUp();
    site.model.run(insert({ id: '2', record: 'E8E900001D' }));
    await catchUp();
    expect(await target.run('SELECT "INITIALS", "BALANCE" FROM continuous.t ORDER BY id')).toEqual([
      { INITIALS: 'AB', BALANCE: '123.45' },
      { INITIALS: 'YZ', BALANCE: '-0.01' },
    ]);
  });

  test('a column that joins a change table arrives for every row after `apply`', async () => {
    const site = cdcSite();
    const { model } = site;
    site.createTable('t', usualColumns(site));
    const { target, apply, catchUp } = await setUp('widened', site, {}, ['continuous']);
    model.run(insert(row(1)));
    await catchUp();
    model.alter('t', (columns) => [...columns, { name: 'extra', type: 'int' }]);
    model.run(insert({ ...row(2), extra: 2 }));
    model.enable('t', 'second');
    await target.run('ALTER TABLE continuous.t ADD extra integer');
    await apply();
    model.run(insert({ ...row(3), extra: 3 }));
    await catchUp();
    expect((await target.run('SELECT extra FROM continuous.t ORDER BY id')).map(({ extra }) => extra)).toEqual([
      null,
      2,
      3,
    ]);
  });
});

test.each([
  ['oracle', /connection to Oracle at 127.0.0.1:\d+ failed: .*ECONNREFUSED.*\s+Fix: Check that the server runs/],
  ['sqlserver', /connection to SQL Server at 127.0.0.1:\d+ failed: .*\s+Fix: Check that the server runs/],
  ['db2', /ibm_db, is not installed\.\s+Fix: Run `npm install ibm_db|connection to Db2 at 127.0.0.1:\d+ failed/],
])('the CLI says why it cannot reach %s', async (scheme, message) => {
  const file = await tailrace.configFile({
    connections: { far: { url: `${scheme}://cdc:hunter2@127.0.0.1:${closedPort}/shop` } },
    groups: { far: { connection: 'far', tables: ['app.t'] } },
  });
  const { code, stdout, stderr } = await tailrace.attempt('apply', '-f', file);
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stdout + stderr).not.toContain('hunter2');
});
