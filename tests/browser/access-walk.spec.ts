import { readdirSync, readFileSync } from 'node:fs';
import { hasRole, type Role, roles } from '@/server/schemas/roles';
import { ADMIN_PASSWORD, expect, logIn, test } from './fixtures';

const ROW_DATA = 'private-key-value';
const LOG_PASSWORD = 'private-log-password';

/** The least role of each route, written down apart from the code. The first match counts. */
const API_POLICY: [RegExp, Role | 'anyone'][] = [
  [/^(GET \/health\/\w+|POST \/first-admin)$/, 'anyone'],
  [/^\w+ \/(account|api-tokens)\b/, 'viewer'],
  [/^GET \/settings\/folders$/, 'dba'],
  [/\/parked-rows$/, 'dba'],
  [/^\w+ \/(users|settings|audit)\b|^(PUT|DELETE) \/alerts\//, 'admin'],
  [/^POST \/workers\/.*\/wait$/, 'viewer'],
  [/^POST \/(workers|workflows|alerts)\//, 'operator'],
  [
    /^POST .*\/(cycle|switch|shutdown|recover|current-tokens|cdct\/check|cdct\/expire|verify|verifications\/cancel)$/,
    'operator',
  ],
  [
    /^GET \/(config|connections\/.*|(groups|extractions|publishers)\/\{name\}|.*\/(mappings|dump|changes|backup))$/,
    'dba',
  ],
  [/^GET /, 'viewer'],
  [/./, 'dba'],
];
const PAGE_POLICY: [RegExp, Role | 'anyone'][] = [
  [/^\/login$/, 'anyone'],
  [/^\/(users|settings|audit)$/, 'admin'],
  [/\/parked$/, 'dba'],
  [/^\/(changes|config|data-maps|import|setup)$/, 'dba'],
];

const appFiles = readdirSync('app', { recursive: true }).map(String);
const pages = appFiles
  .filter((file) => file.endsWith('page.tsx'))
  .map((file) => `/${file.replace(/\(\w+\)\/|\/?page\.tsx$/g, '').replace(/^page\.tsx$/, '')}`);

test('nothing but pages, the API and the login takes requests', () => {
  expect(appFiles.filter((file) => /route\.tsx?$/.test(file)).sort()).toEqual([
    'api/auth/[...nextauth]/route.ts',
    'api/v1/[...path]/route.ts',
  ]);
  const actions = JSON.parse(readFileSync('.next/server/server-reference-manifest.json', 'utf8'));
  expect([actions.node, actions.edge]).toEqual([{}, {}]);
});

test('every route and page, with every role and with no login', async ({ page, playwright, postgres, emptySite }) => {
  test.slow();
  const [{ url, tailrace }] = await Promise.all([
    emptySite(),
    postgres.create('walk', `CREATE TABLE people (id text PRIMARY KEY); INSERT INTO people VALUES ('first')`),
    postgres.create('walk_copy'),
  ]);
  const headers = { 'x-tailrace-console': '1' };
  const call = async (method: string, path: string, data?: object) => {
    const response = await page.request.fetch(`${url}/api/v1${path}`, { method, headers, data });
    await expect(response).toBeOK();
    return response.status() === 204 ? undefined : response.json();
  };

  // An extraction that has stopped on a row, so that its error quotes that row's key.
  const config = {
    connections: { source: { url: postgres.url('walk') }, target: { url: postgres.url('walk_copy', 'app') } },
    groups: { source: { connection: 'source', tables: ['public.people'], encryption: { password: LOG_PASSWORD } } },
    extractions: { copy: { group: 'source', target: 'target' } },
  };
  await call('POST', '/config/apply', { config });
  await call('POST', '/workers/copy/wait');
  // An edit of the exported form must keep the password, or the log could no longer be read.
  const group = (await call('GET', '/groups/source')).config;
  await call('PUT', '/groups/source', { config: { ...group, fileSwitch: { minutes: 5 } } });
  await call('PUT', '/workflows/nightly', { config: { steps: [{ logger: 'source' }] } });
  for (const database of ['walk_copy', 'walk'])
    await postgres.query(database, `INSERT INTO people VALUES ('${ROW_DATA}')`);
  await expect.poll(async () => JSON.stringify(await call('GET', '/workers'))).toContain(ROW_DATA);

  const registration = (await call('GET', '/registrations')).items[0].id;
  const names = { groups: 'source', cdct: 'source', connections: 'source', workflows: 'nightly' };
  const fillIn = (template: string) => {
    const section = template.split('/')[1];
    const id = section === 'registrations' ? registration : '1';
    const values = { name: names[section] ?? 'copy', group: 'source', kind: 'extraction', id };
    return template.replace(/[{[](\w+)[}\]]/g, (_, key) => values[key] ?? '1');
  };
  const { paths } = await call('GET', '/openapi.json');
  const operations = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path]),
  );
  expect(Math.min(operations.length, pages.length)).toBeGreaterThan(20);

  const faults: string[] = [];
  const sawRows = new Set<string>();
  const walkAs = async (role: Role | undefined) => {
    const client = await playwright.request.newContext({ baseURL: url, extraHTTPHeaders: headers });
    if (role) {
      await call('POST', '/users', { name: `a-${role}`, role, password: ADMIN_PASSWORD });
      await logIn(client, `a-${role}`);
    }
    const may = (least: Role | 'anyone') => least === 'anyone' || (role !== undefined && hasRole({ role }, least));
    const fault = (route: string, what: unknown) => faults.push(`${role ?? 'nobody'} ${route}: ${what}`);
    const read = async (route: string, path: string, extra = {}) => {
      const response = await client.get(path, { maxRedirects: 0, headers: extra });
      const text = await response.text();
      if (response.status() >= 500) fault(route, response.status());
      if ([postgres.password, LOG_PASSWORD].some((secret) => text.includes(secret))) fault(route, 'shows a secret');
      if (text.includes(ROW_DATA)) void (may('dba') ? sawRows.add(route) : fault(route, 'shows row data'));
      if (!role && /walk_copy|people/.test(text)) fault(route, 'shows the config');
      return response;
    };

    for (const [method, path] of operations) {
      const route = `${method} ${path}`;
      const least = API_POLICY.find(([pattern]) => pattern.test(route))![1];
      // An unknown input is refused only after the role has passed, and so nothing runs.
      const status = (await client.fetch(`/api/v1${fillIn(path)}?unknown=1`, { method })).status();
      if (status !== (may(least) ? 400 : role ? 403 : 401)) fault(route, status);
      if (method === 'GET' && may(least)) await read(route, `/api/v1${fillIn(path)}`);
    }
    if (role) {
      const waited = await (await client.post('/api/v1/workers/copy/wait', { data: { timeoutSeconds: 0 } })).text();
      if (waited.includes(ROW_DATA) !== may('dba')) fault('wait', waited);
    }

    for (const template of pages) {
      const least = PAGE_POLICY.find(([pattern]) => pattern.test(template))?.[1];
      const sentTo = (await read(template, fillIn(template))).headers().location?.split('?')[0];
      const refusal = role ? '/no-access' : '/login';
      if (may(least ?? 'viewer') ? least && sentTo === refusal : sentTo !== refusal)
        fault(template, `leads to ${sentTo}`);
      // What a link inside the console fetches.
      if (!may('dba')) await read(template, `${fillIn(template)}?_rsc`, { rsc: '1' });
    }
    await client.dispose();
  };
  await Promise.all([undefined, ...roles].map(walkAs));
  expect(faults).toEqual([]);
  expect([...sawRows]).toEqual(expect.arrayContaining(['/', 'GET /workers', 'GET /groups/{name}/dump']));
  const { items } = await call('GET', '/audit?actor=a-dba&action=view rows');
  expect(items.map(({ subject }) => subject)).toContain('group source');

  const exported = await (await page.request.get(`${url}/api/v1/applications/copy/token-history/export`)).text();
  const history = await call('GET', '/applications/copy/token-history');
  expect(
    exported
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual(history.items);

  await call('DELETE', '/workflows/nightly');
  await call('POST', '/config/apply', { config: {}, prune: true });
  expect(await tailrace.status()).toEqual([]);
});
