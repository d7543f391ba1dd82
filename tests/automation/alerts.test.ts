import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { smtpOptions } from '@/server/control/alerts/channels';
import { sendNotices, testChannel } from '@/server/control/alerts/outbox';
import { firingAlerts, resolvedAlerts } from '@/server/control/alerts/views';
import { exportConfig } from '@/server/control/config/export';
import { metadata } from '@/server/control/metadata';
import { Monitor } from '@/server/control/metrics/monitor';
import { Caller, useHome } from '@/tests/access/site';
import { admin, applyYaml, DAY, HOUR, MINUTE, setWorker, storeFlow, viewer } from './fixtures';
import { MAIL_PASSWORD, startMailServer, startWebhook } from './receivers';

const place = useHome();

async function webhook() {
  const hook = await startWebhook();
  onTestFinished(hook.stop);
  return hook;
}

async function mailServer(options?: Parameters<typeof startMailServer>[0]) {
  const server = await startMailServer(options);
  onTestFinished(server.stop);
  return server;
}

/** The test machine's own disk may be nearly full. */
const configure = (alerts: object, environment = {}) =>
  applyYaml(stringify({ alerts: { diskFreePercent: 0.0001, ...alerts } }), environment);

const firing = async () =>
  (await firingAlerts(viewer)).map(({ condition, subject }) => `${condition} ${subject}`).sort();

/** Each call moves the monitor's clock on, and returns what is firing then. */
function watch() {
  const monitor = new Monitor();
  let nowMs = Date.now();
  return async (laterMs = 10_000) => {
    await monitor.round((nowMs += laterMs));
    await monitor.gauges.probes.settle();
    return firing();
  };
}

const REFUSED = {
  state: 'failed',
  problem: {
    code: 'change-refused',
    message: 'Key (email)=(alice@example.com) exists.',
    fix: 'Delete alice.',
    retried: false,
  },
};

describe('conditions', () => {
  test('a failed worker fires at once, and one that is down after its time', async () => {
    await storeFlow();
    await configure({});
    const look = watch();
    expect(await look()).toEqual([]);
    await setWorker('extraction', 'copy', REFUSED);
    const problem = { code: 'connection-failed', message: 'Cannot reach db1.', retried: true };
    await setWorker('logger', 'shop', { state: 'starting', problem });
    expect(await look()).toEqual(['worker-stopped extraction copy']);
    expect(await look(MINUTE)).toEqual(['worker-stopped extraction copy', 'worker-stopped logger shop']);
    expect((await firingAlerts(viewer))[0]!.message).toBe('The logger shop keeps failing. Cannot reach db1.');

    // A new Listener must not take the alert back while it waits out the time again.
    expect(await watch()()).toHaveLength(2);
    await setWorker('logger', 'shop');
    await setWorker('extraction', 'copy');
    expect(await look()).toEqual([]);
    expect((await resolvedAlerts(viewer)).items).toHaveLength(2);
  });

  test('a batch extraction may rest', async () => {
    await storeFlow({ mode: 'batch' });
    await configure({ stoppedSeconds: 0 });
    await setWorker('extraction', 'copy', { state: 'stopped', holderId: null });
    expect(await watch()()).toEqual([]);
  });

  test('lag resolves only well below its limit, and not by the worker stopping', async () => {
    await storeFlow();
    await configure({ lagSeconds: 100 });
    const look = watch();
    const withLag = async (seconds: number, state = 'running') => {
      await setWorker('extraction', 'copy', { state, activity: { lagMs: seconds * 1000 } });
      return (await look()).length;
    };
    const seen = [
      await withLag(95),
      await withLag(101),
      await withLag(95),
      await withLag(0, 'starting'),
      await withLag(70),
    ];
    expect(seen).toEqual([0, 1, 1, 1, 0]);
  });

  test.each([
    [{ retainedBytes: 1e9, expiresInMs: 7 * HOUR, headroomBytes: 2e9 }, []],
    [{ retainedBytes: 3e9 }, ['source-log-retained logger shop']],
    [{ expiresInMs: 5 * HOUR }, ['source-log-expiring logger shop']],
    [{ retainedBytes: 1e9, headroomBytes: 1e8 }, ['source-log-expiring logger shop']],
  ])('a source that reports %o fires %o', async (source, expected) => {
    await storeFlow({ group: { sourceLog: { gigabytes: 2 } } });
    await configure({});
    await setWorker('logger', 'shop', { activity: { source: { ...source, warnings: [] } } });
    expect(await watch()()).toEqual(expected);
  });

  test.each([
    [{ days: 1, unread: 'delete' }, 1],
    [{ days: 9, gigabytes: 1, unread: 'delete' }, 1],
    [{ days: 9, gigabytes: 2, unread: 'delete' }, 0],
    [{ days: 1, gigabytes: 1 }, 0],
  ])('unread files under the retention %o fire %i alerts, until they are read', async (retention, count) => {
    await storeFlow({ group: { retention } });
    await configure({});
    const { logFile, application } = await metadata();
    const closedAt = new Date(Date.now() - 20 * HOUR);
    const file = { groupName: 'shop', number: 1, bytes: 9e8, changes: 1, uows: 1, endRestart: '', tables: {} };
    await logFile.create({ data: { ...file, startPosition: '01', endPosition: '05', openedAt: closedAt, closedAt } });
    const look = watch();
    expect(await look()).toEqual(['log-expiring extraction copy'].slice(0, count));
    await application.updateMany({ data: { checkpoint: { position: '05', restart: '' } } });
    expect(await look(5 * MINUTE)).toEqual([]);
  });

  test('low disk', async () => {
    await configure({ diskFreePercent: 100 });
    const look = watch();
    expect(await look()).toEqual([expect.stringMatching(/^low-disk host /)]);
    await configure({});
    expect(await look()).toEqual([]);
  });
});

describe('channels', () => {
  test('each hears once that an alert fired and once that it resolved, with no row data', async () => {
    const [hook, mail] = [await webhook(), await mailServer()];
    await storeFlow();
    await configure({
      mute: ['lag'],
      channels: {
        chat: { webhook: `${hook.url}/hooks/1`, authorization: 'Bearer abc' },
        mail: { smtp: mail.url(), from: 'Tailrace <cdc@example.com>', to: 'a@example.com; b@example.com' },
      },
    });
    const look = watch();
    await setWorker('logger', 'shop', { activity: { lagMs: DAY } });
    await setWorker('extraction', 'copy', REFUSED);
    for (const round of [1, 2, 3]) {
      if (round === 3) await setWorker('extraction', 'copy');
      await look();
      await sendNotices();
    }
    expect(await firing()).toEqual(['lag logger shop']);
    expect(hook.heard()).toEqual(['firing worker-stopped extraction copy', 'resolved worker-stopped extraction copy']);
    expect(hook.posts[0]).toMatchObject({
      path: '/hooks/1',
      headers: { authorization: 'Bearer abc', 'content-type': 'application/json' },
      body: { message: 'The extraction copy has failed. The target refused a change.', resolvedAt: null },
    });
    expect(mail.mails).toMatchObject([
      {
        to: ['a@example.com', 'b@example.com'],
        text: expect.stringContaining('Subject: [Tailrace] Firing: Worker stopped'),
      },
      { text: expect.stringContaining('Subject: [Tailrace] Resolved: Worker stopped') },
    ]);
    expect(JSON.stringify([hook.posts, mail.mails, await resolvedAlerts(admin)])).not.toContain('alice');
  });

  test('one that is down is tried again, in order, and holds up no other', async () => {
    const [down, up] = [await webhook(), await webhook()];
    await storeFlow();
    await configure({ channels: { down: { webhook: `${down.url}/s3cret` }, up: { webhook: up.url } } });
    const look = watch();
    down.status = 500;
    await setWorker('extraction', 'copy', REFUSED);
    await look();
    await sendNotices();
    expect((await firingAlerts(viewer))[0]!.channels).toEqual([
      { name: 'down', state: 'waiting', error: `${down.url} answered with status 500.` },
      { name: 'up', state: 'sent', error: null },
    ]);
    await setWorker('extraction', 'copy');
    await look();
    down.status = 204;
    await sendNotices();
    expect([down.posts.length, up.posts.length]).toEqual([1, 2]);
    await sendNotices(Date.now() + MINUTE);
    expect(down.posts.map(({ body }) => body.status)).toEqual(['firing', 'firing', 'resolved']);
  });

  test('a test says what is wrong, and never repeats a secret', async () => {
    const [hook, mail, plain] = [
      await webhook(),
      await mailServer(),
      await mailServer({ disabledCommands: ['STARTTLS'] }),
    ];
    const email = (smtp: string, to = ['a@example.com']) => ({ smtp, from: 'cdc@example.com', to });
    await configure({
      channels: {
        basic: { webhook: hook.url.replace('//', '//me:s3cret@') },
        login: email(mail.url('s3cret')),
        partly: email(mail.url(), ['a@example.com', 'nobody@example.com']),
        untrusted: email(`${mail.url()}?tls=required`),
        clear: email(`${plain.url()}?tls=required`),
      },
    });
    await testChannel(admin, 'basic');
    expect(hook.posts[0]).toMatchObject({
      headers: { authorization: `Basic ${btoa('me:s3cret')}` },
      body: { status: 'test' },
    });
    hook.status = 307;
    await expect(testChannel(admin, 'basic')).rejects.toMatchObject({ fix: expect.stringContaining('Redirects') });
    expect(hook.posts).toHaveLength(2);
    await expect(testChannel(admin, 'login')).rejects.toThrow(/it refused the login\.$/);
    await expect(testChannel(admin, 'partly')).rejects.toThrow('refused nobody@example.com');
    await expect(testChannel(admin, 'untrusted')).rejects.toThrow(/certificate/);
    await expect(testChannel(admin, 'clear')).rejects.toThrow(/STARTTLS/);
    expect([mail.logins, plain.logins]).toEqual([['s3cret', MAIL_PASSWORD], []]);
  });

  test('a login to a mail server on another host needs TLS, and the URL sets nothing else', () => {
    expect(smtpOptions('smtp://me:x@mail.example')).toMatchObject({ port: 587, requireTLS: true, ignoreTLS: false });
    expect(smtpOptions('smtps://mail.example')).toMatchObject({ port: 465, secure: true });
    expect(() => smtpOptions('smtp://mail.example?sendmail=true')).toThrow('not valid');
  });
});

describe('settings', () => {
  test('secrets are stored sealed, and an export applies without a change', async () => {
    const yaml = `alerts:
      lagSeconds: "\${LAG}"
      channels:
        chat: { webhook: "https://chat.example/hooks/s3cret-path", authorization: "\${AUTH}" }
        mail: { smtp: "smtp://me:\${MAIL}@mail.example", from: a@example.com, to: b@example.com }`;
    const environment = { LAG: '90', AUTH: 'Bearer s3cret', MAIL: 's3cret/#' };
    expect((await applyYaml(yaml, environment)).changes).toEqual([
      { action: 'create', kind: 'alerts', name: 'settings' },
    ]);
    const exported = stringify(await exportConfig(admin));
    expect(exported).toContain('smtp://me:${MAIL}@mail.example');
    for (const file of await readdir(place.home)) {
      if (file.startsWith('metadata')) expect(await readFile(join(place.home, file), 'latin1')).not.toContain('s3cret');
    }
    const again = await applyYaml(exported, { ...environment, CHAT_WEBHOOK: 'https://chat.example/hooks/s3cret-path' });
    expect(again.changes).toEqual([]);
    expect((await applyYaml('connections: {}')).changes).toMatchObject([{ action: 'keep', kind: 'alerts' }]);
    await applyYaml('connections: {}', {}, true);
    expect(await exportConfig(admin)).toEqual({ connections: {} });
  });

  test('only an Admin changes them, and a stored secret goes only where it went before', async () => {
    const [first, second] = [await webhook(), await webhook()];
    const [boss, dba, watcher] = [await Caller.as('admin'), await Caller.as('dba'), await Caller.as('viewer')];
    const put = (config: object) => boss.attempt('PUT /alerts/channels/{name}', { name: 'chat', config });
    expect((await put({ webhook: `${first.url}/s3cret`, authorization: 'Bearer s3cret' })).status).toBe(204);
    await boss.call('PUT /alerts/limits', { lagSeconds: 5 });
    const { config } = (await boss.call('GET /alerts/settings')).channels[0];
    expect(config).toEqual({ webhook: '${CHAT_WEBHOOK}', authorization: '${CHAT_AUTHORIZATION}' });
    expect((await watcher.call('GET /alerts/settings')).channels).toEqual([
      { name: 'chat', kind: 'webhook', address: first.url },
    ]);

    expect((await put({ ...config, webhook: second.url })).error.message).toContain(
      'only while the address is unchanged',
    );
    expect((await put(config)).status).toBe(204);
    await dba.call('POST /alerts/channels/{name}/test', { name: 'chat' });
    expect(first.posts).toMatchObject([{ path: '/s3cret', headers: { authorization: 'Bearer s3cret' } }]);

    const { yaml } = await dba.call('GET /config');
    expect((await dba.call('POST /config/apply', { config: yaml })).changes).toEqual([]);
    expect(await dba.status('POST /config/apply', { config: yaml.replace('lagSeconds: 5', 'lagSeconds: 6') })).toBe(
      403,
    );
    expect(await dba.status('POST /config/apply', { config: 'connections: {}', prune: true })).toBe(403);
  });

  test.each([
    ['{ channels: { a: {} } }', 'either `webhook` or `smtp`'],
    ['{ channels: { a: { webhook: "chat.example/s3cret" } } }', 'alerts.channels.a: The webhook is not a web address'],
    ['{ channels: { a: { smtp: "smtp://mail.example" } } }', 'needs `from` and `to`'],
    ['{ channels: { a: { smtp: "smtp://m", from: "a@b\\nBcc: c@d", to: a@b } } }', 'name@example.com'],
    ['{ lag: 5 }', 'There is no key "lag"'],
  ])('%s is refused', (alerts, message) => expect(applyYaml(`alerts: ${alerts}`)).rejects.toThrow(message));
});
