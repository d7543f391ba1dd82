import type { NextAuthOptions, User } from 'next-auth';
import CredentialsProvider from 'next-auth/providers/credentials';
import type { OAuthConfig } from 'next-auth/providers/oauth';
import { sessionCookie } from '@/app/auth';
import { logIn } from '@/server/control/access/login';
import { type Claims, logInThroughProvider } from '@/server/control/access/provider-login';
import { endSession, SESSION_SECONDS } from '@/server/control/access/sessions';
import { discoveryUrl, readProvider } from '@/server/control/access/single-sign-on';
import { messageOf } from '@/server/errors';

declare module 'next-auth' {
  interface User {
    session?: string;
    refusal?: string;
  }
}

type Provider = NonNullable<Awaited<ReturnType<typeof readProvider>>>;

const PROVIDER_TIMEOUT_MS = 10_000;

/** Made for each request, since an Admin may change the provider at any time. `address` is the client's. */
export async function authOptions(address: string): Promise<NextAuthOptions> {
  // Passwords must go on working when the provider's secret cannot be read.
  const provider = await readProvider().catch((error: unknown) => void report(error));
  return {
    session: { strategy: 'jwt', maxAge: SESSION_SECONDS },
    cookies: { sessionToken: sessionCookie() },
    pages: { signIn: '/login', signOut: '/', error: '/login' },
    providers: [passwordProvider(address), ...(provider ? [openIdProvider(provider, address)] : [])],
    callbacks: {
      signIn: ({ user }) => (user.refusal ? `/login?error=${user.refusal}` : true),
      jwt: ({ token, user }) => (user ? { session: user.session } : token),
      session: ({ session }) => ({ expires: session.expires }),
    },
    events: { signOut: async ({ token }) => void (token?.session && (await endSession(token.session))) },
    // The library's own would print the provider's tokens and claims.
    logger: { error: (_code, details) => report(details instanceof Error ? details : details.error) },
  };
}

function report(error: unknown): void {
  console.error(`A login could not be checked: ${messageOf(error)}`);
}

function passwordProvider(address: string) {
  return CredentialsProvider({
    credentials: { username: {}, password: {} },
    // The message of an error thrown here goes to the login form, so each is a fixed word.
    async authorize(credentials) {
      const { username, password } = credentials ?? {};
      if (typeof username !== 'string' || typeof password !== 'string') return null;
      const result = await logIn(username, password, address).catch((error: unknown) => {
        report(error);
        throw new Error('unavailable');
      });
      if (result.outcome === 'throttled') throw new Error(`throttled-${Math.ceil(result.waitMs / 1000)}`);
      return result.outcome === 'accepted' ? { id: username, session: result.session } : null;
    },
  });
}

function openIdProvider(provider: Provider, address: string): OAuthConfig<Claims> {
  const scope = [...new Set(['openid', ...provider.scopes.split(/[\s,]+/).filter(Boolean)])].join(' ');
  return {
    id: 'sso',
    name: 'Single sign-on',
    type: 'oauth',
    wellKnown: discoveryUrl(provider.issuer),
    clientId: provider.clientId,
    clientSecret: provider.clientSecret,
    authorization: { params: { scope } },
    idToken: true,
    checks: ['pkce', 'state', 'nonce'],
    httpOptions: { timeout: PROVIDER_TIMEOUT_MS },
    userinfo: {
      // Providers differ in which of the two carries the name and the groups.
      async request({ client, tokens }) {
        const verified = tokens as Exclude<Parameters<typeof client.userinfo>[0], string>;
        const more = client.issuer.metadata.userinfo_endpoint ? await client.userinfo(verified) : {};
        return { ...more, ...verified.claims() };
      },
    },
    async profile(claims): Promise<User> {
      const login = await logInThroughProvider(provider, claims, address).catch((error: unknown) => {
        report(error);
        return { refusal: 'unavailable' };
      });
      return { id: claims.sub, ...login };
    },
  };
}
