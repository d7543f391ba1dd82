import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { metadata } from '@/server/control/metadata';
import { setClock } from '@/server/control/metadata/link';
import { keyDigest } from '@/server/control/secrets';
import { hasExpired, Lease, readWorker } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { requireCompatible } from '@/server/peers/protocol';
import { hostLease, readHosts, removeHost } from './roster';
import { hasManyHosts, hostName, logStoreId, readDisk, thisRelease } from './this-host';

const NAME_POLL_MS = 250;

/** Refuses to run beside a host that this one could not work with. */
export async function requireWelcome(): Promise<void> {
  const self = thisRelease();
  for (const host of await readHosts()) {
    if (host.name === self.name && (host.machine !== hostname() || host.logStore !== logStoreId()))
      await requireNameFree(host.name, host.machine);
    else if (host.state === 'running') {
      requireCompatible(self, host);
      if (host.keyDigest === keyDigest()) continue;
      throw new TailraceError(
        'bad-config',
        `This host has another secret key than the host ${host.name}.`,
        `Set TAILRACE_SECRET_KEY as it is on ${host.name}, or to the contents of secret.key in its home folder.`,
      );
    }
  }
}

/** The name's last holder may have been killed a moment ago, so only a new heartbeat proves that it is in use. */
async function requireNameFree(name: string, machine: string): Promise<void> {
  const first = await readWorker(hostLease(name));
  for (let row = first; row?.holderId && !hasExpired(row); row = await readWorker(hostLease(name))) {
    if (row.heartbeatAt! > first!.heartbeatAt!) {
      throw new TailraceError(
        'already-running',
        `Another host is named ${name}: process ${row.holderPid} on ${machine}.`,
        'Give this one a name of its own in TAILRACE_HOST_NAME.',
      );
    }
    await sleep(NAME_POLL_MS);
  }
}

/** Lists this host as running, for as long as the lease is held. Undefined if another of its Listeners does. */
export async function joinHosts(address: string | undefined): Promise<Lease | undefined> {
  const release = thisRelease();
  const { name } = release;
  const lease = await Lease.claim(hostLease(name));
  if (!lease) return undefined;
  try {
    const facts = {
      ...release,
      ...(await readDisk()),
      ...(hasManyHosts() && { address, logStore: logStoreId(), keyDigest: keyDigest() }),
      machine: hostname(),
      startedAt: new Date(),
    };
    await (await metadata()).host.upsert({ where: { name }, create: facts, update: facts });
    // Again, since two hosts that start together did not see each other before.
    if (hasManyHosts()) await requireWelcome();
    else for (const former of await readHosts()) if (former.name !== name) await removeHost(former.name);
    return lease;
  } catch (error) {
    await lease.release();
    throw error;
  }
}

/** Keeps up to date what other hosts know of this one, and what this one knows of their clock. */
export async function refreshHost(): Promise<void> {
  const database = await metadata();
  if (hasManyHosts()) await setClock((sql) => database.$queryRawUnsafe(sql));
  const data = { ...(await readDisk()), ...(hasManyHosts() && { logStore: logStoreId() }) };
  await database.host.updateMany({ where: { name: hostName() }, data });
}
