import { isIPv6 } from 'node:net';

/** The console's address when TAILRACE_CONSOLE_URL gives none. */
export function localUrl(host: string, port: number): string {
  if (host === '0.0.0.0' || host === '::') return `http://127.0.0.1:${port}`;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
