import { fromJson, type Host, metadata } from '@/server/control/metadata';
import { type WorkerId, workerKey } from '@/server/control/workers/identity';
import { TailraceError } from '@/server/errors';
import { type KnownHost, readHosts } from './roster';
import { hasManyHosts, hostName, logStoreId } from './this-host';

/** Where a worker may run. */
export interface Placement {
  group: string;
  /** The host that the config names. */
  pin?: string;
  /** The log folder that holds its group's files, once there is one. */
  logStore: string | null;
  /** It must run where they are. */
  withLog: boolean;
}

type Candidate = Pick<Host, 'name' | 'logStore'>;

const pinOf = ({ config }: { config: Parameters<typeof fromJson>[0] }) => fromJson<{ host?: string }>(config).host;

/** By `workerKey`. Empty with one host, where everything runs there. */
export async function readPlacements(groupName?: string): Promise<Map<string, Placement>> {
  const placements = new Map<string, Placement>();
  if (!hasManyHosts()) return placements;
  const applications = { select: { kind: true, name: true, config: true, target: { select: { kind: true } } } };
  const select = { name: true, config: true, logStore: true, applications };
  for (const row of await (await metadata()).group.findMany({ where: { name: groupName }, select })) {
    const { name: group, logStore } = row;
    const logger = { group, logStore, pin: pinOf(row), withLog: true };
    placements.set(workerKey({ kind: 'logger', name: group }), logger);
    for (const application of row.applications) {
      const pin = pinOf(application);
      // The same path on another host is another folder, so a file target does not wander.
      const stays = !pin && application.target.kind === 'file';
      placements.set(workerKey(application), stays ? logger : { group, logStore, pin, withLog: false });
    }
  }
  return placements;
}

export async function placementOf(worker: WorkerId & { group: string }): Promise<Placement | undefined> {
  return (await readPlacements(worker.group)).get(workerKey(worker));
}

export function fits({ pin, logStore, withLog }: Placement, host: Candidate): boolean {
  return (pin ?? host.name) === host.name && (!withLog || (logStore ?? host.logStore) === host.logStore);
}

export function fitsHere(placement: Placement | undefined): boolean {
  return !placement || fits(placement, { name: hostName(), logStore: logStoreId() });
}

export function hostsOfStore(logStore: string | null, hosts: KnownHost[]): string[] {
  return hosts.filter((host) => logStore !== null && host.logStore === logStore).map(({ name }) => name);
}

/** As in "the log files are on ...". */
export function describeStore(logStore: string | null, hosts: KnownHost[]): string {
  const names = hostsOfStore(logStore, hosts);
  return names.length > 0 ? `the host ${names.join(' or ')}` : 'a disk that no known host has';
}

/** Why no running host can take a worker, if none can. */
export function whyUnplaced(placement: Placement, hosts: KnownHost[]): { message: string; fix: string } | undefined {
  if (hosts.some((host) => host.state === 'running' && fits(placement, host))) return undefined;
  const { group, pin, logStore, withLog } = placement;
  const pinned = hosts.find(({ name }) => name === pin);
  const where = `the log files of ${group} are on ${describeStore(logStore, hosts)}`;
  if (pinned && !fits(placement, pinned)) {
    return {
      message: `It is pinned to the host ${pin}, but ${where}.`,
      fix: `Change the group's \`host\`, or copy the files and run \`tailrace logger take-over ${group}\` on ${pin}.`,
    };
  }
  if (pin)
    return {
      message: `It is pinned to the host ${pin}, which is not running.`,
      fix: `Run \`tailrace start\` on ${pin}.`,
    };
  if (!withLog || !logStore) return undefined;
  return {
    message: `No Listener runs where it must: ${where}.`,
    fix: `Run \`tailrace start\` there. If that disk is lost, run \`tailrace logger take-over ${group}\` on another host.`,
  };
}

export async function wrongHost(worker: WorkerId, placement: Placement): Promise<TailraceError> {
  const { group, pin, logStore } = placement;
  const where = pin && pin !== hostName() ? `the host ${pin}` : describeStore(logStore, await readHosts());
  const why = pin && pin !== hostName() ? 'to which it is pinned' : `where the log files of ${group} are`;
  const message = `The ${workerKey(worker)} runs only on ${where}, ${why}. This is ${hostName()}.`;
  return new TailraceError('prerequisite', message, 'Run the command there.');
}
