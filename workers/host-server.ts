import { once } from 'node:events';
import { type AddressInfo, isIP, isIPv6 } from 'node:net';
import { tendArchiveJob } from '@/server/control/archive';
import { rebuildFromFolder } from '@/server/control/cdct-rebuild';
import { logFolderOf } from '@/server/control/groups';
import * as logJobs from '@/server/control/hosts/log-jobs';
import { logStoreId, thisRelease } from '@/server/control/hosts/this-host';
import { link } from '@/server/control/metadata/link';
import { expireJob } from '@/server/control/retention';
import { peerKey } from '@/server/control/secrets';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { logHandlers } from '@/server/log/remote';
import { createPeerServer } from '@/server/peers/server';

const USUAL_PORT = 2480;
const LOOPBACK = /^(127\.[\d.]+|::1|localhost)$/;

/** Serves this host's log files to the others. The metadata database must have been opened. */
export async function serveOtherHosts(): Promise<{ address: string; close(): void }> {
  const jobs = [...Object.values(logJobs), rebuildFromFolder, expireJob, tendArchiveJob];
  const server = createPeerServer({
    key: peerKey(),
    self: () => ({ ...thisRelease(), logStore: logStoreId() }),
    handlers: { ...logHandlers((id) => logFolderOf(id)), ...Object.fromEntries(jobs.map(({ handler }) => handler)) },
  });
  const [given, port] = [givenAddress(), givenPort()];
  // The hosts share at least the network of their metadata database.
  const host = given ?? link.localAddress ?? '127.0.0.1';
  const bound = given && !LOOPBACK.test(given) ? undefined : host;
  const listen = (wanted: number) => once(server.listen(wanted, bound), 'listening');
  await listen(port ?? USUAL_PORT)
    .catch((error: Error) => (port === undefined && codeOf(error) === 'EADDRINUSE' ? listen(0) : Promise.reject(error)))
    .catch((error) => {
      const message = `Cannot serve other hosts on port ${port ?? USUAL_PORT}: ${messageOf(error)}`;
      throw new TailraceError('bad-config', message, 'Choose another port in TAILRACE_HOST_PORT.');
    });
  // It alone must not keep a Listener alive that has failed to start.
  server.unref();
  return {
    address: `${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

function givenAddress(): string | undefined {
  const text = process.env.TAILRACE_HOST_ADDRESS?.trim().replace(/^\[(.*)\]$/, '$1');
  if (!text) return undefined;
  if ((isIP(text) || /^[\w.-]{1,253}$/.test(text)) && text !== '0.0.0.0' && text !== '::') return text;
  throw new TailraceError(
    'bad-config',
    `TAILRACE_HOST_ADDRESS is ${text}.`,
    'Give the name or IP address at which other hosts reach this one. The port goes in TAILRACE_HOST_PORT.',
  );
}

function givenPort(): number | undefined {
  const text = process.env.TAILRACE_HOST_PORT?.trim();
  if (!text) return undefined;
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new TailraceError('bad-config', `TAILRACE_HOST_PORT is ${text}.`, 'Give a number up to 65535.');
}
