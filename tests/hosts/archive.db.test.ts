import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { stringify } from 'yaml';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '@/demo/servers/free-port';
import { type S3Server, startSeaweedfs } from '@/demo/servers/seaweedfs';
import { firingAlerts } from '@/server/control/alerts/views';
import { tendArchive } from '@/server/control/archive';
import { cdctReport, checkLogFiles, expireLogFiles } from '@/server/control/cdct-tools';
import { exportConfig } from '@/server/control/config/export';
import { requireGroup } from '@/server/control/groups';
import { takeOverLog } from '@/server/control/hosts/log-store';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { Monitor } from '@/server/control/metrics/monitor';
import { applyRetention } from '@/server/control/retention';
import { workerStatuses } from '@/server/control/status';
import { Archive } from '@/server/log/archive';
import { Archiving } from '@/server/log/archiving';
import { LogFolder } from '@/server/log/folder';
import { logSettings } from '@/server/schemas/log-settings';
import { admin, applyYaml, DAY } from '@/tests/automation/fixtures';
import { eventually, useFlows } from '@/tests/e2e/flow';
import { newFolder, numbersOf, openWriter, orders, range, readLog } from '@/tests/log/log';
import { insert } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';

// Every client here is given its keys. This keeps even a mistake away from a cloud's metadata address.
process.env.AWS_EC2_METADATA_DISABLED = 'true';

const parse = (archive: object) => logSettings.parse({ archive }).archive!;

test("the host's own credentials are used only on request, and never for another endpoint", () => {
  expect(() => parse({ url: 's3://logs' })).toThrow('either `accessKeyId`');
  expect(() => parse({ url: 's3://logs', accessKeyId: 'a' })).toThrow('either `accessKeyId`');
  expect(() => parse({ url: 's3://logs', hostCredentials: true, endpoint: 'http://127.0.0.1:1' })).toThrow(
    'needs keys',
  );
  expect(() => parse({ url: 's3://me:secret@logs', hostCredentials: true })).toThrow('s3://bucket');
  expect(parse({ url: ' s3://logs/a/ ', hostCredentials: 'yes' })).toMatchObject({ hostCredentials: true });
});

describe.skipIf(missing('postgres-18', 'seaweedfs'))('an archive in SeaweedFS', () => {
  let starting: Promise<S3Server>;
  beforeAll(() => void (starting = startSeaweedfs()));
  afterAll(async () => (await starting).stop());
  const createFlow = useFlows();

  test('takes a file in several parts, and gives it back', async () => {
    const folder = LogFolder.at({ ...(await newFolder('large')), archive: parse((await starting).archive) });
    const { write, writeUows, stream } = await openWriter(folder, { records: 3 });
    await writeUows(1);
    await write(stream.uow(insert(orders, { id: 2, note: randomBytes(5 << 20).toString('hex') })).take());
    await writeUows(3);
    await new Archiving(folder).offload(1);
    expect(existsSync(folder.pathOf(1))).toBe(false);
    expect(numbersOf(await readLog(folder))).toEqual(range(1, 5));

    await new Archiving(folder).remove(1);
    await expect(readLog(folder)).rejects.toMatchObject({
      code: 'gap',
      message: 'The log file s3://logs/tailrace/large/0000000001.log is missing.',
    });
  });

  test('is filled by the Listener, read by extractions, heeded by retention, and restores a lost folder', async () => {
    const { archive } = await starting;
    const flow = await createFlow();
    const { tailrace, source } = flow;
    vi.stubEnv('TAILRACE_HOME', tailrace.home);
    onTestFinished(() => closeMetadata());
    const apply = (changes: object | null) => {
      const group = {
        fileSwitch: { records: 1 },
        retention: { days: 1 },
        encryption: { password: 'p' },
        ...(changes && { archive: { ...archive, secretAccessKey: '${S3_SECRET}', days: 30, ...changes } }),
      };
      const config = flow.config(group, { mode: 'batch', initialLoad: false });
      return applyYaml(stringify(config), { S3_SECRET: archive.secretAccessKey });
    };
    const places = async () =>
      (await cdctReport(admin, 'shop')).filter(({ closedAt }) => closedAt).map(({ place }) => place);
    const age = async (days: number) =>
      (await metadata()).logFile.updateMany({
        where: { closedAt: { not: null } },
        data: { closedAt: new Date(Date.now() - days * DAY) },
      });
    const insertOrders = async (...ids: number[]) => {
      for (const id of ids) await source.run(`INSERT INTO orders VALUES (${id}, 'new', 1)`);
    };

    await expect(apply({ secretAccessKey: 'wrong' })).rejects.toThrow(
      /\[archive\] group shop: Cannot use the archive s3:\/\/logs/,
    );
    await expect(apply({ endpoint: `http://127.0.0.1:${await freePort()}` })).rejects.toThrow('ECONNREFUSED');
    await apply({});
    const stored = JSON.stringify([await exportConfig(admin), await (await metadata()).group.findMany()]);
    expect(stored).toContain('${S3_SECRET}');
    expect(stored).not.toContain(archive.secretAccessKey);

    // Nothing leaves the disk before it is archived, however old.
    await insertOrders(11, 12, 13);
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await age(2);
    expect((await applyRetention('shop')).archive).toMatchObject({ files: 0, offloaded: { files: 0 } });
    const count = (await places()).length;
    const listener = tailrace.start();
    await eventually(places).toEqual([...Array<string>(count - 1).fill('archive'), 'both']);
    await listener.stop();
    expect(listener.output.stderr).not.toMatch(/warning|archive of/i);
    const { folder } = await requireGroup('shop');
    expect(existsSync(folder.pathOf(1))).toBe(false);
    await expect(apply(null)).rejects.toThrow('only in the present archive');
    await expect(apply({ url: 's3://logs/elsewhere' })).rejects.toThrow('only in the present archive');

    // An unread file outlasts the archive's own limit.
    await age(31);
    expect(await expireLogFiles(admin, 'shop')).toMatchObject({
      expired: { files: 0 },
      holders: [{ application: 'copy' }],
    });

    await rm(folder.path, { recursive: true });
    expect(await takeOverLog(admin, 'shop', true)).toBeGreaterThanOrEqual(count);
    expect(await checkLogFiles(admin, 'shop')).toEqual([]);
    await insertOrders(14);
    expect((await flow.catchUp()).code).toBe(0);
    expect(await flow.target.run('SELECT id FROM orders ORDER BY id')).toEqual([11, 12, 13, 14].map((id) => ({ id })));

    // A fault shows in the status, and as an alert, until it has passed.
    const fault = async () => (await workerStatuses(admin))[0]!.archiveFault?.message;
    const monitor = new Monitor();
    onTestFinished(() => monitor.gauges.probes.close());
    const alerted = async () => {
      await monitor.round();
      return (await firingAlerts(admin)).some(({ condition }) => condition === 'archive-failing');
    };
    const failing = vi.spyOn(Archive.prototype, 'put').mockRejectedValue(new Error('It is away.'));
    await expect(tendArchive('shop')).rejects.toThrow('It is away.');
    expect(await fault()).toContain('not being archived');
    expect(await alerted()).toBe(true);
    failing.mockRestore();
    await age(31);
    expect((await expireLogFiles(admin, 'shop')).expired.files).toBeGreaterThanOrEqual(count);
    expect([await fault(), await alerted(), await places()]).toEqual([undefined, false, ['both']]);
    expect(await new Archive(folder.archive!, folder.captureId).names()).toHaveLength(3);
  });
});
