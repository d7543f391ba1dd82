import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { readiness } from '@/server/control/metrics/health';
import { PROMETHEUS_TYPE, prometheusMetrics } from '@/server/control/metrics/prometheus';
import { messageOf, TailraceError } from '@/server/errors';

type Answer = [status: number, type: string, body: string];

const json = (status: number, body: object): Answer => [status, 'application/json', JSON.stringify(body)];

async function answer(path: string | undefined): Promise<Answer> {
  if (path === '/metrics')
    return [200, PROMETHEUS_TYPE, await prometheusMetrics({ name: 'prometheus', role: 'viewer' })];
  if (path === '/health/live') return json(200, { live: true });
  if (path !== '/health/ready') return json(404, { paths: ['/metrics', '/health/live', '/health/ready'] });
  const state = await readiness();
  return json(state.ready ? 200 : 503, state);
}

/** Serves metrics and health with no login, and with or without the console, until `stop`. Returns its address. */
export async function serveMetrics(host: string, port: number, stop: AbortSignal): Promise<string> {
  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0])
      .catch(() => json(503, { metadata: false }))
      .then(([status, type, body]) => response.writeHead(status, { 'Content-Type': type }).end(body));
  });
  await once(server.listen(port, host), 'listening').catch((error) => {
    const message = `Cannot serve metrics on ${host}:${port}: ${messageOf(error)}`;
    throw new TailraceError('bad-config', message, 'Choose another --metrics-port or --metrics-host.');
  });
  // It alone must not keep a Listener alive that has failed to start.
  server.unref();
  stop.addEventListener('abort', () => server.close().closeAllConnections());
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}
