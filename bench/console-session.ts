import { setTimeout as sleep } from 'node:timers/promises';
import type { Installation } from '@/demo/installation';
import { freePort } from '@/demo/servers/free-port';

/** For the installation's TAILRACE_ADMIN_PASSWORD. */
export const PASSWORD = 'a password for the benchmark';

/** Starts the Listener with its console, and logs in. */
export async function openConsole(tailrace: Installation) {
  const port = await freePort();
  const site = `http://127.0.0.1:${port}`;
  const listener = tailrace.spawn(['start', '--port', String(port)]);
  while (!listener.output.stderr.includes('The Listener is running')) {
    if (await Promise.race([listener.ended, sleep(100)])) throw new Error(listener.output.stderr);
  }
  return { site, cookie: await logIn(site), listener };
}

async function logIn(site: string): Promise<string> {
  const cookiesOf = ({ headers }: Response) =>
    headers
      .getSetCookie()
      .map((cookie) => cookie.split(';')[0])
      .join('; ');
  const form = await fetch(`${site}/api/auth/csrf`);
  const { csrfToken } = (await form.json()) as { csrfToken: string };
  const body = new URLSearchParams({ csrfToken, username: 'admin', password: PASSWORD, json: 'true' });
  return cookiesOf(
    await fetch(`${site}/api/auth/callback/credentials`, {
      method: 'POST',
      body,
      headers: { cookie: cookiesOf(form) },
    }),
  );
}
