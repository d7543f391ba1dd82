import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const CLIENT = { clientId: 'tailrace', clientSecret: 'the-client-secret' };

/** The library's own page loads a font from the internet. */
const LOGIN_PAGE = `<!doctype html><title>Provider</title>
  <form method="post"><label>Account <input name="account"></label><button>Sign in</button></form>`;

/** A real OpenID provider on a loopback port. `groups` are by account, and may be changed while it runs. */
export async function startIdentityProvider(redirectUri: string, groups: Record<string, string[]>) {
  const { Provider } = await import('oidc-provider');
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(issuer, {
    clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [redirectUri] }],
    jwks: { keys: [key] },
    cookies: { keys: ['for tests'] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    claims: { profile: ['preferred_username', 'groups'], email: ['email'] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, preferred_username: sub, groups: groups[sub] }),
    }),
  });

  const handle = provider.callback();
  server.on('request', async (request, response) => {
    if (!request.url!.startsWith('/interaction/')) return handle(request, response);
    if (request.method === 'GET') return response.setHeader('Content-Type', 'text/html').end(LOGIN_PAGE);
    const accountId = new URLSearchParams(await text(request)).get('account');
    const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
    grant.addOIDCScope('openid profile email');
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });
  return {
    issuer,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
