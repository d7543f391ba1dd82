import { describe, expect, test, vi } from 'vitest';
import { ensureAdminFromEnvironment, issueSetupCode } from '@/server/control/access/first-admin';
import { logIn } from '@/server/control/access/login';
import { logInThroughProvider } from '@/server/control/access/provider-login';
import { endSession } from '@/server/control/access/sessions';
import { localActor } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { metadata } from '@/server/control/metadata';
import { createUser } from '@/server/control/users';
import { Caller, skipAhead, useHome } from './site';

useHome();

const password = 'a long passphrase';
const HOUR_MS = 3_600_000;

async function loggedIn(name: string, typed = password): Promise<Caller> {
  const result = await logIn(name, typed, `address of ${name}`);
  expect(result.outcome).toBe('accepted');
  return new Caller(result as { session: string });
}

async function addUser(name: string, role = 'dba' as const): Promise<Caller> {
  await createUser(localActor(), { name, role, password });
  return loggedIn(name);
}

describe('the first user', () => {
  const create = (code, name = 'first') => new Caller().status('POST /first-admin', { code, name, password });

  test('needs the latest set-up code, which works once even when sent twice at a time', async () => {
    expect(await create('')).toBe(403);
    const [stale, code] = [await issueSetupCode(), await issueSetupCode()];
    expect(await create(stale)).toBe(403);
    expect((await Promise.all([create(code, 'one'), create(code, 'two')])).sort()).toEqual([204, 403]);
    expect(await (await metadata()).user.findMany()).toMatchObject([{ role: 'admin' }]);
    expect(await issueSetupCode()).toBeUndefined();
  });

  test('cannot be created with a code that has expired, or once there is another user', async () => {
    const old = await issueSetupCode();
    skipAhead(25 * HOUR_MS);
    expect(await create(old)).toBe(403);
    const code = await issueSetupCode();
    await Caller.as('viewer');
    expect(await create(code)).toBe(403);
  });

  test('may come from the environment, where a new password ends the old sessions', async () => {
    vi.stubEnv('TAILRACE_ADMIN_PASSWORD', 'from a file\r\n');
    await ensureAdminFromEnvironment();
    const admin = await loggedIn('admin', 'from a file');
    await ensureAdminFromEnvironment();
    expect(await admin.status('GET /users')).toBe(200);
    vi.stubEnv('TAILRACE_ADMIN_PASSWORD', 'another');
    await ensureAdminFromEnvironment();
    expect(await admin.status('GET /users')).toBe(401);
  });
});

describe('a login', () => {
  test('takes the name in any case, and the password in either Unicode form', async () => {
    await (await Caller.as('admin')).call('POST /users', { name: ' Zoë ', role: 'dba', password: 'crème brûlée 123' });
    const zoe = await loggedIn('ZOË '.normalize('NFD'), 'crème brûlée 123'.normalize('NFD'));
    expect(await zoe.call('GET /account')).toMatchObject({ name: 'zoë', role: 'dba' });
    expect((await (await metadata()).user.findUnique({ where: { name: 'zoë' } }))!.passwordHash).toMatch(
      /^\$argon2id\$/,
    );
  });

  test('is slowed after five failures, whether or not the user exists', async () => {
    await addUser('guessed');
    for (const name of ['guessed', 'nobody']) {
      const guesses = await Promise.all(Array.from({ length: 7 }, (_, at) => logIn(name, 'wrong', `host ${at}`)));
      expect(guesses.map(({ outcome }) => outcome)).toEqual([...Array(5).fill('refused'), 'throttled', 'throttled']);
    }
    skipAhead(60_000);
    await loggedIn('guessed');
    const failures = await (await metadata()).auditRecord.findMany({ where: { action: 'fail to log in' } });
    expect(failures.map(({ subject }) => subject)).toEqual(Array(5).fill('user guessed'));
  });

  test('ends at logout, and after twelve hours', async () => {
    const [first, second] = [await addUser('ann'), await loggedIn('ann')];
    await endSession(first.credentials.session!);
    expect([await first.status('GET /account'), await second.status('GET /account')]).toEqual([401, 200]);
    skipAhead(12 * HOUR_MS + 1000);
    expect(await second.status('GET /account')).toBe(401);
  });
});

describe('a change to a user', () => {
  test('holds for the next request of their sessions and tokens', async () => {
    const admin = await Caller.as('admin');
    const session = await addUser('bob');
    const token = await session.withToken();
    const both = (route) => Promise.all([session.status(route), token.status(route)]);
    expect(await both('GET /config')).toEqual([200, 200]);

    await admin.call('PATCH /users/{name}', { name: 'bob', role: 'operator' });
    expect(await both('GET /config')).toEqual([403, 403]);
    await admin.call('PATCH /users/{name}', { name: 'bob', role: 'admin' });
    expect(await both('GET /users')).toEqual([200, 403]);

    await admin.call('PATCH /users/{name}', { name: 'bob', disabled: true });
    expect(await both('GET /workers')).toEqual([401, 401]);
    expect((await logIn('bob', password, 'here')).outcome).toBe('refused');
    await admin.call('PATCH /users/{name}', { name: 'bob', disabled: false });
    expect(await both('GET /workers')).toEqual([401, 200]);

    await admin.call('DELETE /users/{name}', { name: 'bob' });
    await addUser('bob');
    expect(await both('GET /workers')).toEqual([401, 401]);
  });

  test('cannot take away the access of the Admin who makes it', async () => {
    const admin = await Caller.as('admin');
    expect(await admin.status('PATCH /users/{name}', { name: 'Admin', role: 'dba' })).toBe(400);
    expect(await admin.status('PATCH /users/{name}', { name: 'admin', disabled: true })).toBe(400);
    expect(await admin.status('DELETE /users/{name}', { name: 'admin' })).toBe(400);
    expect(await admin.status('POST /users', { name: 'ADMIN', role: 'viewer', password })).toBe(400);
    expect(await admin.call('GET /account')).toMatchObject({ role: 'admin', disabled: false });
  });

  test("of one's own password needs the current one, and ends every session", async () => {
    const [here, elsewhere] = [await addUser('cleo'), await loggedIn('cleo')];
    expect(await here.status('PUT /account/password', { current: 'wrong', password: 'the new passphrase' })).toBe(400);
    await here.call('PUT /account/password', { current: password, password: 'the new passphrase' });
    expect(await elsewhere.status('GET /account')).toBe(401);
    expect((await logIn('cleo', password, 'here')).outcome).toBe('refused');
    await loggedIn('cleo', 'the new passphrase');
  });
});

describe('an API token', () => {
  test('has no more than its own role, is stored nowhere, and cannot make another', async () => {
    const dba = await Caller.as('dba');
    expect(await dba.status('POST /api-tokens', { name: 'greedy', role: 'admin' })).toBe(403);
    const script = await dba.withToken({ role: 'viewer' });
    expect([await script.status('GET /workers'), await script.status('GET /config')]).toEqual([200, 403]);
    expect(await script.status('POST /api-tokens', { name: 'child' })).toBe(403);
    const database = await metadata();
    const stored = JSON.stringify([await database.apiToken.findMany(), await database.auditRecord.findMany()]);
    expect(stored).not.toContain(script.credentials.token!.slice(-20));
  });

  test('ends when it expires, or when its user or an Admin revokes it', async () => {
    const [admin, owner, other] = [await Caller.as('admin'), await Caller.as('viewer'), await Caller.as('dba')];
    const [revoked, brief, lasting] = [
      await owner.withToken({ name: 'revoked' }),
      await owner.withToken({ days: 1 }),
      await owner.withToken({ days: null }),
    ];
    expect(await revoked.status('GET /workers')).toBe(200);
    const { id, lastUsedAt } = (await admin.call('GET /api-tokens')).items.find(({ name }) => name === 'revoked');
    expect(lastUsedAt).not.toBeNull();
    expect((await other.call('GET /api-tokens')).total).toBe(0);
    expect(await other.status('DELETE /api-tokens/{id}', { id })).toBe(404);
    await admin.call('DELETE /api-tokens/{id}', { id });
    expect(await revoked.status('GET /workers')).toBe(401);
    skipAhead(25 * HOUR_MS);
    expect([await brief.status('GET /workers'), await lasting.status('GET /workers')]).toEqual([401, 200]);
  });
});

describe("a provider's claims", () => {
  const provider = {
    issuer: 'https://id.example.com',
    clientId: 'tailrace',
    scopes: '',
    groupsClaim: 'realm.roles',
    groups: { operator: ['ops'], dba: ['data'] },
    defaultRole: null,
  };
  const enter = (claims, settings = {}) => logInThroughProvider({ ...provider, ...settings }, claims, 'here');
  const account = async (login) => new Caller(await login).call('GET /account');

  test('give the highest role of their groups, anew at each login', async () => {
    const claims = { sub: '1', email: 'Dee@example.com', realm: { roles: ['ops', 'data'] } };
    expect(await account(enter(claims))).toMatchObject({ name: 'dee@example.com', role: 'dba' });
    const demoted = new Caller((await enter({ ...claims, realm: { roles: 'ops' } })) as object);
    const token = await demoted.withToken();
    expect(await token.call('GET /account')).toMatchObject({ role: 'operator' });
    expect(await enter({ ...claims, realm: {} })).toEqual({ refusal: 'no-role' });
    expect([await demoted.status('GET /account'), await token.status('GET /account')]).toEqual([401, 401]);
  });

  test("never lead into someone else's account", async () => {
    await addUser('eve');
    const member = { realm: { roles: ['ops'] } };
    await enter({ ...member, sub: '1', preferred_username: 'fay' });
    for (const name of ['Eve', 'ｅve', 'fay', 'admin']) {
      expect(await enter({ ...member, sub: '2', preferred_username: name })).toEqual({ refusal: 'name-taken' });
    }
    const sameIdElsewhere = enter({ ...member, sub: '1', preferred_username: 'fay' }, { issuer: 'https://other.test' });
    expect(await sameIdElsewhere).toEqual({ refusal: 'name-taken' });
    expect((await logIn('fay', '', 'here')).outcome).toBe('refused');
  });

  test('leave roles to the Admin when no group is named', async () => {
    const login = () => enter({ sub: 'gus' }, { groups: {}, defaultRole: 'viewer' });
    expect(await account(login())).toMatchObject({ role: 'viewer' });
    const admin = await Caller.as('admin');
    await admin.call('PATCH /users/{name}', { name: 'gus', role: 'dba' });
    expect(await account(login())).toMatchObject({ role: 'dba' });
    expect(await admin.status('PATCH /users/{name}', { name: 'gus', password })).toBe(400);
    await admin.call('PATCH /users/{name}', { name: 'gus', disabled: true });
    expect(await login()).toEqual({ refusal: 'disabled' });
  });
});

describe('the audit log', () => {
  test('has who changed what and through which token, before and after, and no password', async () => {
    const admin = await Caller.as('admin');
    const script = await admin.withToken();
    await admin.call('POST /users', { name: 'hal', role: 'viewer', password });
    await script.call('PATCH /users/{name}', { name: 'hal', role: 'dba', password });
    expect((await admin.call('GET /audit', { subject: 'user hal' })).items).toMatchObject([
      { actor: 'admin', via: 'API token script', action: 'update', before: { role: 'viewer' }, after: { role: 'dba' } },
      { actor: 'admin', via: 'API token script', action: 'set password' },
      { actor: 'admin', via: null, action: 'create', after: { role: 'viewer' } },
    ]);
    expect(await admin.call('GET /audit/export')).not.toMatch(/passphrase|argon2/);
  });

  test('is paged and exported whole, with no cell that a spreadsheet would run', async () => {
    const admin = await Caller.as('admin');
    const data = Array.from({ length: 1200 }, (_, at) => ({ actor: 'bulk', action: 'stop', subject: `worker ${at}` }));
    await (await metadata()).auditRecord.createMany({ data });
    const first = await admin.call('GET /audit', { actor: 'bulk' });
    const second = await admin.call('GET /audit', { actor: 'bulk', ...first.older });
    expect([first.items[0].subject, second.items[0].subject]).toEqual(['worker 1199', 'worker 1149']);
    const lines = (await admin.call('GET /audit/export', { actor: 'bulk' })).trimEnd().split('\n');
    expect(lines.map((line) => JSON.parse(line).subject)).toEqual(data.map(({ subject }) => subject));

    await audit({ name: '=1+1', role: 'dba' }, 'odd', 'a "b",\nc', { after: { key: '@x' } });
    expect(await admin.call('GET /audit/export', { action: 'odd', format: 'csv' })).toMatch(
      /^id,at,actor,via,action,subject,before,after\r\n"\d+","[^"]+","'=1\+1","","odd","a ""b"",\nc","","\{""key"":""@x""\}"\r\n$/,
    );
  });
});
