import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';

/** A web server on a free local port, which keeps what it is sent. */
export async function startWebhook() {
  const hook = {
    status: 200,
    url: '',
    posts: [] as { path: string; headers: IncomingHttpHeaders; body: Record<string, string> }[],
  };
  const server = createServer(async (request, response) => {
    hook.posts.push({ path: request.url!, headers: request.headers, body: JSON.parse(await text(request)) });
    response.writeHead(hook.status, { Location: '/elsewhere' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  hook.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return Object.assign(hook, {
    heard: () => hook.posts.map(({ body }) => `${body.status} ${body.condition} ${body.subject}`),
    stop: () => void server.close().closeAllConnections(),
  });
}

export const MAIL_PASSWORD = 'p@ss/word';

/** A mail server on a free local port, whose one user is `tailrace`. It refuses mail for `nobody`. */
export async function startMailServer(options: SMTPServerOptions = {}) {
  const mails: { to: string[]; text: string }[] = [];
  const logins: string[] = [];
  const server = new SMTPServer({
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth({ username, password }, _session, done) {
      logins.push(password!);
      if (username === 'tailrace' && password === MAIL_PASSWORD) done(null, { user: username });
      else done(new Error(`Wrong password ${password}`));
    },
    onRcptTo: ({ address }, _session, done) => done(address.startsWith('nobody') ? new Error('No such user') : null),
    async onData(stream, { envelope }, done) {
      const raw = await text(stream);
      mails.push({ to: envelope.rcptTo.map(({ address }) => address), text: raw.replace(/=\r\n|\r\n(?= )/g, '') });
      done();
    },
    ...options,
  });
  server.on('error', () => undefined);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.server.address() as AddressInfo;
  return {
    mails,
    logins,
    port,
    url: (password = MAIL_PASSWORD) => `smtp://tailrace:${encodeURIComponent(password)}@127.0.0.1:${port}`,
    stop: () => new Promise<void>((resolve) => server.close(resolve)),
  };
}
