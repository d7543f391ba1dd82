// The console's process. `startConsole` forks it with a host and a port.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { packageRoot } from '@/server/control/home';
import { codeOf, messageOf } from '@/server/errors';
import type { ConsoleReport } from './console';
import { setConsoleHeaders } from './console-headers';
import { localUrl } from './console-url';

// The channel closes however the parent ends, even by SIGKILL, and may have closed while this file was loading.
process.on('disconnect', () => process.exit(0));
if (!process.connected) process.exit(0);
// Ctrl-C reaches the whole process group, and the parent decides when to stop.
process.on('SIGINT', () => {});

async function serve(host: string, wantedPort: number): Promise<number> {
  const server = createServer();
  // Longer than proxies keep idle connections, or they would now and then reuse one that we are closing.
  server.keepAliveTimeout = 75_000;
  const handler = once(server.listen(wantedPort, host), 'listening').then(async () => {
    const { port } = server.address() as AddressInfo;
    // Our own links are relative. This decides whether cookies are marked Secure, and where single sign-on returns to.
    process.env.NEXTAUTH_URL = process.env.TAILRACE_CONSOLE_URL ?? localUrl(host, port);
    const { default: next } = await import('next');
    const app = next({ dir: packageRoot(), dev: false, hostname: host, port });
    await app.prepare();
    return { port, handle: app.getRequestHandler() };
  });
  server.on('request', (request, response) => {
    setConsoleHeaders(request, response);
    handler.then(({ handle }) => handle(request, response)).catch(() => response.destroy());
  });
  return (await handler).port;
}

const [host = '', port = ''] = process.argv.slice(2);
const report: ConsoleReport = await serve(host, Number(port)).then(
  (port) => ({ port }),
  (error: unknown) => ({ code: codeOf(error), message: messageOf(error) }),
);
process.send?.(report);
