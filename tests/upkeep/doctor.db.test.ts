import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useFlows } from '@/tests/e2e/flow';
import { missing } from '@/tests/support/servers';

describe.skipIf(missing('postgres-18'))('tailrace doctor', () => {
  const createFlow = useFlows();

  test('finds what is wrong, and its bundle holds no secret and no row', async () => {
    const flow = await createFlow(
      `CREATE TABLE people (id text PRIMARY KEY); INSERT INTO people VALUES ('hidden-row')`,
      {
        TAILRACE_ADMIN_PASSWORD: 'hidden-admin-password',
      },
    );
    const { tailrace, source, target } = flow;
    const config = flow.config({ encryption: { password: 'hidden-log-password' } });
    config.connections.shop.url = source.server.url(source.name, 'cdc', 'hidden-source-password');
    await tailrace.apply(config);
    expect(await flow.catchUp()).toMatchObject({ code: 0 });
    expect(await tailrace.run('doctor')).toMatch(/^group shop +(\d+) of \d+ passed[^]*No Listener is running/m);

    for (const database of [target, source]) await database.run(`INSERT INTO people VALUES ('hidden-key')`);
    expect((await flow.catchUp()).stderr).toContain('hidden-key');
    await source.server.query('postgres', 'ALTER ROLE app NOLOGIN');
    const examine = async (name: string) => {
      const file = join(tailrace.scratch.path, name);
      const { code, stdout } = await tailrace.attempt('doctor', '--json', '--bundle', file);
      const failed = JSON.parse(stdout).checks.filter(({ result }) => result === 'failed');
      return {
        code,
        failed: failed.map(({ subject, name }) => `${subject}: ${name}`),
        bundle: await readFile(file, 'utf8'),
      };
    };
    const { code, failed, bundle } = await examine('bundle.json');
    expect([code, failed]).toEqual([1, ['workers: worker', 'extraction copy: connection']]);
    expect(JSON.parse(bundle).installation).toMatchObject({
      config: { groups: { shop: { tables: ['public.*'] } } },
      workers: [
        { name: 'shop' },
        { name: 'copy', state: 'failed', log: expect.arrayContaining([expect.objectContaining({ level: 'error' })]) },
      ],
    });
    const keyFile = join(tailrace.home, 'secret.key');
    for (const secret of ['hidden', ':secret@', (await readFile(keyFile, 'utf8')).trim()])
      expect(bundle).not.toContain(secret);

    await rm(keyFile);
    const keyless = await examine('keyless.json');
    expect(keyless.failed).toContain('metadata: secret-key');
    expect(keyless.bundle).not.toContain('hidden');
  });
});
