import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { notFound } from '@/server/control/groups';
import { metadata } from '@/server/control/metadata';
import { workerStatuses } from '@/server/control/status';
import type { WorkerId } from '@/server/control/workers/identity';
import { TailraceError } from '@/server/errors';
import { hostsOfStore } from './placement';
import { type HostState, readHosts, removeHost } from './roster';
import { hasManyHosts } from './this-host';

export interface HostView {
  name: string;
  state: HostState;
  version: string;
  protocol: number;
  /** Where it serves its log files. Null with one host. */
  address: string | null;
  startedAt: string;
  seenAt: string | null;
  /** The disk of its log folder, up to a minute ago. */
  freeBytes: number;
  totalBytes: number;
  workers: WorkerId[];
  /** The groups whose log files it has. */
  logs: string[];
  /** The hosts that have the same log folder, and can take over its Loggers. */
  sharesLogsWith: string[];
}

export async function listHosts(actor: Actor): Promise<HostView[]> {
  authorize(actor, 'viewer');
  const hosts = await readHosts();
  const workers = await workerStatuses(actor);
  const groups = await (
    await metadata()
  ).group.findMany({ select: { name: true, logStore: true }, orderBy: { name: 'asc' } });
  return hosts.map(({ machine: _machine, keyDigest: _digest, logStore, startedAt, seenAt, ...host }) => ({
    ...host,
    startedAt: startedAt.toISOString(),
    seenAt: seenAt?.toISOString() ?? null,
    workers: workers.filter((worker) => worker.host === host.name).map(({ kind, name }) => ({ kind, name })),
    logs: groups.filter((group) => !hasManyHosts() || group.logStore === logStore).map(({ name }) => name),
    sharesLogsWith: hostsOfStore(logStore, hosts).filter((name) => name !== host.name),
  }));
}

/** Takes a host that is gone off the list. It is listed again if it starts. */
export async function forgetHost(actor: Actor, name: string): Promise<void> {
  authorize(actor, 'dba');
  const hosts = await readHosts();
  const host = hosts.find((known) => known.name === name);
  if (!host) throw notFound('host', name, hosts);
  if (host.state === 'running')
    throw new TailraceError('already-running', `The host ${name} is running.`, 'Stop its Listener first.');
  await removeHost(name);
  await audit(actor, 'remove', `host ${name}`);
}
