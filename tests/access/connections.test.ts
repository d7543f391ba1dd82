import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { admitDocument, admitUrl, recheckConfinement } from '@/server/control/access/admit';
import { localActor } from '@/server/control/actor';
import { applyConfig } from '@/server/control/config/apply';
import { readStoredDefinitions } from '@/server/control/config/definitions';
import { readConfig } from '@/server/control/config/document';
import { metadata } from '@/server/control/metadata';
import { sealSecret } from '@/server/control/secrets';
import { Caller, useHome } from './site';

// Nothing here connects: a connection that no group or application uses is only stored.
const place = useHome();
let admin: Caller;
let dba: Caller;
beforeEach(async () => {
  [admin, dba] = [await Caller.as('admin'), await Caller.as('dba')];
});

const put = (url: string, name = 'shop', caller = dba) =>
  caller.attempt('PUT /connections/{name}', { name, config: { url } });
const storedUrl = async (name = 'shop') => (await readStoredDefinitions()).connections.get(name)?.url;
const applyLocally = (url: string, environment = {}) =>
  applyConfig(localActor(), readConfig(JSON.stringify({ connections: { shop: { url } } }), environment));

describe('a stored secret', () => {
  test.each([
    'postgres://cdc:s3cret@db.test/shop',
    'postgres://cdc:s3cret@more@db.test/shop',
    'postgres://cdc@tenant:s3cret@db.test:5432/shop',
    'postgres://db.test/shop?user=cdc&password=s3cret',
    'mysql://cdc@db.test/shop?sslpassword=s3cret',
    'kafka://id:s3cret@broker.test?sasl=oauthbearer&token_url=https://id.test/?key=s3cret',
  ])('in %s is shown to nobody, and survives a round trip', async (url) => {
    expect((await put(url)).status).toBe(200);
    const routes = ['GET /config', 'GET /connections', 'GET /audit/export'];
    const shown = [await admin.call('GET /connections/{name}', { name: 'shop' })];
    for (const route of routes) shown.push(await admin.call(route));
    expect(JSON.stringify([shown, await (await metadata()).connection.findMany()])).not.toMatch(/s3cret|more/);

    const { config, yaml } = await dba.call('GET /config');
    for (const sent of [config, yaml])
      expect((await dba.call('POST /config/apply', { config: sent })).changes).toEqual([]);
    expect(await storedUrl()).toBe(url);
  });

  test('goes to no other server, user or connection, and over no weaker link', async () => {
    await applyLocally('postgres://cdc:${PASSWORD}@db.test/shop', { PASSWORD: 's3cret' });
    for (const url of [
      'postgres://cdc:${PASSWORD}@other.test/shop',
      'postgres://cdc:${PASSWORD}@db.test:5433/shop',
      'postgres://cdc:${PASSWORD}@db.test/shop?host=other.test',
      'postgres://cdc:${PASSWORD}@db.test/shop?sslmode=disable',
      'postgres://root:${PASSWORD}@db.test/shop',
      'postgres://cdc:$%7BPASSWORD%7D@other.test/shop',
    ]) {
      expect((await put(url, 'shop', admin)).error, url).toMatchObject({
        message: expect.stringMatching(/URL has changed/),
        fix: expect.stringMatching(/\$\{PASSWORD\}/),
      });
      await expect(admitUrl({ name: 'dba', role: 'dba' }, url, 'shop')).rejects.toThrow('URL has changed');
    }
    expect((await put('postgres://cdc:${PASSWORD}@db.test/shop', 'copy')).status).toBe(400);

    await put('postgres://cdc:${PASSWORD}@db.test/shop');
    expect(await storedUrl()).toBe('postgres://cdc:s3cret@db.test/shop');
    expect((await dba.call('GET /config')).yaml).toContain('cdc:${PASSWORD}@');
    await put('postgres://cdc@other.test/shop');
    expect(await storedUrl()).toBe('postgres://cdc@other.test/shop');
  });

  test("is never read from the server's environment", async () => {
    vi.stubEnv('SERVER_SECRET', 's3cret');
    for (const config of [
      'connections: { x: { url: "postgres://u:${SERVER_SECRET}@db.test/d" } }',
      { connections: { x: { url: 'postgres://u@${SERVER_SECRET}.test/d' } } },
      { groups: { x: { connection: 'x', tables: ['public.${SERVER_SECRET}'] } } },
    ]) {
      const { error, text } = await dba.attempt('POST /config/plan', { config });
      expect(error.message).toContain('Only the command line reads environment variables');
      expect(text).not.toContain('s3cret');
    }
  });

  test("in a publisher's key is kept through an edit, unless that key changes", async () => {
    await put('kafka://broker.test', 'events');
    const database = await metadata();
    const config = { group: 'shop', target: 'events', schemaRegistry: 'https://u:${REGISTRY}@registry.test' };
    const sealedSecrets = sealSecret(JSON.stringify({ schemaRegistry: 'https://u:s3cret@registry.test' }));
    await database.group.create({
      data: { name: 'shop', captureId: 'c', connectionName: 'events', mode: 'batch', config: {} },
    });
    await database.application.create({
      data: {
        name: 'feed',
        id: 'f',
        kind: 'publisher',
        groupName: 'shop',
        targetName: 'events',
        mode: 'batch',
        config,
        sealedSecrets,
        directives: {},
      },
    });
    const admit = (name, edit) =>
      admitDocument({ name: 'dba', role: 'dba' }, { values: { publishers: { [name]: { ...config, ...edit } } } });

    expect((await admit('feed', { topic: 'new' })).values).toMatchObject({
      publishers: { feed: { topic: 'new', schemaRegistry: 'https://u:s3cret@registry.test' } },
    });
    await expect(admit('feed', { schemaRegistry: 'https://u:${REGISTRY}@other.test' })).rejects.toThrow(
      'It has changed',
    );
    await expect(admit('copy', {})).rejects.toThrow('publishers.copy.schemaRegistry');
    expect(
      JSON.stringify(await admit('feed', { schemaRegistry: undefined, topic: config.schemaRegistry })),
    ).not.toContain('s3cret');
  });
});

describe("this host's files", () => {
  const at = (...parts: string[]) => join(place.scratch.path, ...parts);
  const fileUrl = (...parts: string[]) => pathToFileURL(at(...parts)).href;
  const allow = (folders: object) =>
    admin.attempt('PUT /settings/folders', { targets: [], certificates: [], ...folders });
  beforeEach(() => ['allowed', 'allowed-not', 'outside'].forEach((folder) => mkdirSync(at(folder))));

  test('are no target until an Admin allows a folder, except at the command line', async () => {
    expect((await put(fileUrl('allowed'), 'out', admin)).error).toMatchObject({
      code: 'forbidden',
      fix: expect.stringMatching(/Settings/),
    });
    await applyLocally(fileUrl('outside'));
    expect((await put(fileUrl('outside'))).status).toBe(200);
    await recheckConfinement('copy', 'shop');
    expect((await put(fileUrl('outside'), 'copy')).status).toBe(403);
  });

  test('are a target only where the path really leads into that folder', async () => {
    await allow({ targets: [at('allowed')] });
    symlinkSync(at('outside'), at('allowed', 'out'));
    symlinkSync(at('outside', 'later'), at('allowed', 'dangling'));
    symlinkSync(at('allowed', 'loop'), at('allowed', 'loop'));
    symlinkSync(at('allowed'), at('alias'));
    const refused = [
      fileUrl('allowed-not'),
      `${fileUrl('allowed')}/../outside`,
      `${fileUrl('allowed')}/%2e%2e/outside`,
      `${fileUrl('allowed')}/..%2foutside`,
      `${fileUrl('allowed')}/a%00b`,
      fileUrl('allowed', 'out'),
      fileUrl('allowed', 'out', 'new', 'deeper'),
      fileUrl('allowed', 'dangling'),
      fileUrl('allowed', 'loop'),
      'file:relative',
      fileUrl('outside').replace('file:', ' FILE:'),
    ];
    for (const url of refused) expect([400, 403], url).toContain((await put(url)).status);
    expect(await storedUrl()).toBeUndefined();
    for (const url of [fileUrl('allowed'), fileUrl('allowed', 'new folder', '..x'), fileUrl('alias', 'new')]) {
      expect((await put(url)).status, url).toBe(200);
    }
  });

  test("never include Tailrace's own", async () => {
    await allow({ targets: [place.scratch.path] });
    for (const url of [fileUrl(), fileUrl('home'), fileUrl('home', 'logs')]) {
      expect((await put(url)).error.message).toContain("Tailrace's own files");
    }
  });

  test('stay confined after the connection is stored', async () => {
    await allow({ targets: [at('allowed')] });
    await put(fileUrl('allowed', 'orders'));
    expect((await allow({})).error.message).toContain('The connection shop uses');
    expect((await allow({ targets: [at('allowed'), 'exports'] })).error.message).toContain('not an absolute path');
    await recheckConfinement('copy', 'shop');
    symlinkSync(at('outside'), at('allowed', 'orders'));
    await expect(recheckConfinement('copy', 'shop')).rejects.toThrow('does not lead into a folder that is allowed');
  });

  test("are not reached through a link in place of an extraction's folder, or of a table's", async () => {
    await allow({ targets: [at('allowed')] });
    mkdirSync(at('allowed', 'nested'));
    symlinkSync(at('outside'), at('allowed', 'linked'));
    symlinkSync(at('outside'), at('allowed', 'nested', 'public.orders'));
    const connections = { out: { url: fileUrl('allowed') } };
    const plan = (name: string, more = {}) =>
      dba.attempt('POST /config/plan', { config: { ...more, extractions: { [name]: { group: 'g', target: 'out' } } } });
    expect((await plan('linked', { connections })).status).toBe(403);
    await dba.call('POST /config/apply', { config: { connections } });
    expect([(await plan('linked')).status, (await plan('nested')).status]).toEqual([403, 403]);
    expect((await plan('plain')).error.message).toContain('There is no group g');
  });

  test('serve as certificates only from an allowed folder, or for the server that they were given for', async () => {
    const url = (parameters: string, login = 'cdc@db.test') => `postgres://${login}/shop?${parameters}`;
    await allow({ certificates: [at('allowed')] });
    symlinkSync(at('outside'), at('allowed', 'out'));
    for (const parameters of [
      `sslkey=${at('home', 'secret.key')}`,
      `sslrootcert=${at('outside', 'ca.pem')}`,
      `ssl%63ert=${at('outside', 'client.pem')}`,
      `sslkey=${at('allowed')}/out/../client.key`,
      `sslkey=${at('outside', 'client.key')}&sslkey=${at('allowed', 'client.key')}`,
      'sslkey=system',
    ]) {
      expect((await put(url(parameters))).status, parameters).toBe(403);
    }
    expect((await put(url(`sslrootcert=system&sslkey=${at('allowed', 'client.key')}`))).status).toBe(200);

    const key = `sslkey=${at('outside', 'client.key')}`;
    await applyLocally(url(key, 'cdc:old@db.test'));
    expect((await put(url(key, 'cdc:new@db.test'))).status).toBe(200);
    expect((await put(url(key, 'cdc:new@other.test'))).status).toBe(403);
  });

  test('serve as Unix sockets only to an Admin', async () => {
    const socket = encodeURIComponent(at('outside'));
    for (const url of [`postgres://cdc@db.test/shop?host=${socket}`, `postgres://cdc@${socket}/shop`]) {
      expect([(await put(url)).status, (await put(url, 'other', admin)).status]).toEqual([403, 200]);
    }
  });
});
