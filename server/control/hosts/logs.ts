import { logFolderOf, type OpenedGroup } from '@/server/control/groups';
import { peerKey } from '@/server/control/secrets';
import { TailraceError } from '@/server/errors';
import type { LogFiles, LogPlace } from '@/server/log/files';
import type { LogFolder } from '@/server/log/folder';
import { openLog } from '@/server/log/open';
import type { Peers } from '@/server/peers/protocol';
import type { Handler } from '@/server/peers/server';
import { describeStore } from './placement';
import { readHosts } from './roster';
import { hasManyHosts, logStoreId, thisRelease } from './this-host';

type Located = Pick<OpenedGroup, 'row' | 'folder'>;

/** A log that no Logger has begun is empty on every host. */
export function isLogHere({ logStore }: { logStore: string | null }): boolean {
  return !hasManyHosts() || logStore === null || logStore === logStoreId();
}

/** The running hosts that have the group's log files. Undefined if this one has them. */
export async function peersOf({ row }: Located): Promise<Peers | undefined> {
  if (isLogHere(row)) return undefined;
  const logStore = row.logStore!;
  const known = await readHosts();
  const hosts = known
    .filter((host) => host.state === 'running' && host.logStore === logStore)
    .map(({ name, address }) => ({ name, address: address! }));
  if (hosts.length > 0) return { hosts, key: peerKey(), greeting: { ...thisRelease(), logStore } };
  throw new TailraceError(
    'connection-failed',
    `The log files of ${row.name} are on ${describeStore(logStore, known)}, where no Listener is running.`,
    'Run `tailrace start` there, or run the command there.',
  );
}

/** A group's log, to read from any host. */
export async function logOf(group: Located): Promise<LogFiles> {
  return openLog({ ...group.folder, peers: await peersOf(group) });
}

export interface LogJob<Args extends unknown[], Result> {
  (group: Located, ...args: Args): Promise<Result>;
  /** For `workers/host-server.ts`, which lists every job. */
  handler: [name: string, handler: Handler];
}

/** Work that changes a log's folder, and so is done on a host that has it. Arguments and result must be JSON. */
export function logJob<Args extends unknown[], Result>(
  name: string,
  work: (folder: LogFolder, ...args: Args) => Promise<Result>,
): LogJob<Args, Result> {
  const run = async (group: Located, ...args: Args) => {
    const peers = await peersOf(group);
    if (!peers) return work(group.folder, ...args);
    const { PeerClient } = await import('@/server/peers/client');
    return new PeerClient(peers).call<Result>(name, [group.folder, ...args]);
  };
  const handle = ([{ captureId, key, archive }, ...args]: [LogPlace, ...Args]) =>
    work(logFolderOf(captureId, key, archive), ...args);
  return Object.assign(run, { handler: [name, handle] as [string, Handler] });
}
