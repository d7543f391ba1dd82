import { type Host, metadata, type Worker } from '@/server/control/metadata';
import { isHeld } from '@/server/control/workers/lease';

/** `lost`: its Listener fell silent without stopping. */
export type HostState = 'running' | 'stopped' | 'lost';

export interface KnownHost extends Host {
  state: HostState;
  seenAt: Date | null;
}

const LEASE_PREFIX = 'host ';

/** A host's Listener holds this lease. */
export const hostLease = (name: string) => ({ kind: 'lock', name: LEASE_PREFIX + name });

export async function readHostLeases(): Promise<Worker[]> {
  return (await metadata()).worker.findMany({ where: { kind: 'lock', name: { startsWith: LEASE_PREFIX } } });
}

export async function readHosts(except?: string): Promise<KnownHost[]> {
  const hosts = await (await metadata()).host.findMany({ where: { name: { not: except } }, orderBy: { name: 'asc' } });
  const leases = hosts.length > 0 ? await readHostLeases() : [];
  return hosts.map((host) => {
    const lease = leases.find(({ name }) => name === hostLease(host.name).name);
    const state = !lease?.holderId ? 'stopped' : isHeld(lease) ? 'running' : 'lost';
    return { ...host, state, seenAt: lease?.heartbeatAt ?? null };
  });
}

export async function removeHost(name: string): Promise<void> {
  const { host, worker } = await metadata();
  await host.deleteMany({ where: { name } });
  await worker.deleteMany({ where: hostLease(name) });
}
