import { hostname } from 'node:os';
import { localActor } from '@/server/control/actor';
import { applyConfig } from '@/server/control/config/apply';
import { readConfig } from '@/server/control/config/document';
import { metadata } from '@/server/control/metadata';
import { sealSecret } from '@/server/control/secrets';

export const admin = localActor();
export const viewer = { name: 'vera', role: 'viewer' } as const;
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const applyYaml = (yaml: string, environment = {}, prune = false) =>
  applyConfig(admin, readConfig(yaml, environment), { prune });

/** The group `shop` and the extraction `copy`, in the metadata alone. With no origin, nothing asks their source. */
export async function storeFlow({ group = {}, mode = 'continuous' }: { group?: object; mode?: string } = {}) {
  const database = await metadata();
  const url = 'postgres://unused@127.0.0.1:1/unused';
  await database.connection.create({
    data: { name: 'db', kind: 'postgres', sealedUrl: sealSecret(url), template: url, address: url },
  });
  const config = { connection: 'db', tables: ['*'], ...group };
  await database.group.create({
    data: { name: 'shop', captureId: 'c1', connectionName: 'db', mode: 'continuous', config },
  });
  await database.application.create({
    data: {
      name: 'copy',
      id: 'a1',
      kind: 'extraction',
      groupName: 'shop',
      targetName: 'db',
      mode,
      config: { group: 'shop', target: 'db', mode },
      directives: {},
    },
  });
  await setWorker('logger', 'shop');
  await setWorker('extraction', 'copy');
}

/** As if this process supervised it. */
export async function setWorker(kind: string, name: string, { activity = {}, ...facts }: Record<string, unknown> = {}) {
  const data = {
    state: 'running',
    paused: false,
    holderId: 'test',
    holderHost: hostname(),
    holderPid: process.pid,
    heartbeatAt: new Date(Date.now() + DAY),
    activity: {
      state: 'running',
      rows: 0,
      rowsPerSecond: 0,
      lagMs: 0,
      source: { warnings: [] },
      ...(activity as object),
    },
    ...facts,
  };
  const { worker } = await metadata();
  await worker.deleteMany({ where: { kind, name } });
  await worker.create({ data: { kind, name, ...data } });
}
