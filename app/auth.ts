import { createHash } from 'node:crypto';
import type { NextAuthOptions } from 'next-auth';
import { decode } from 'next-auth/jwt';
import CredentialsProvider from 'next-auth/providers/credentials';
import { cookies, headers } from 'next/headers';
import { redirect } from 'next/navigation';
import { cache } from 'react';
import type { Actor } from '@/server/control/actor';
import { actorOf, type Login, verifyLogin } from '@/server/control/users';
import { messageOf } from '@/server/errors';

declare module 'next-auth' {
  interface User {
    login: Login;
  }
  interface Session {
    actor: Actor | null;
  }
}
declare module 'next-auth/jwt' {
  interface JWT {
    login?: Login;
  }
}

const SESSION_SECONDS = 12 * 60 * 60;

/** Browsers share cookies between ports, so each installation names its own. */
function sessionCookie() {
  const secure = process.env.NEXTAUTH_URL?.startsWith('https:') ?? false;
  const installation = createHash('sha256')
    .update(process.env.NEXTAUTH_SECRET ?? '')
    .digest('hex');
  return {
    name: `${secure ? '__Host-' : ''}tailrace-session-${installation.slice(0, 8)}`,
    options: { httpOnly: true, sameSite: 'lax', path: '/', secure } as const,
  };
}

export const authOptions: NextAuthOptions = {
  session: { strategy: 'jwt', maxAge: SESSION_SECONDS },
  cookies: { sessionToken: sessionCookie() },
  pages: { signIn: '/login', error: '/login' },
  providers: [
    CredentialsProvider({
      credentials: { username: {}, password: {} },
      // The message of an error thrown here goes to the login form, so each is a fixed word.
      async authorize(credentials, request) {
        const { username, password } = credentials ?? {};
        if (typeof username !== 'string' || typeof password !== 'string') return null;
        const address = String(request.headers?.['x-tailrace-client']);
        const result = await verifyLogin(username.trim(), password, address).catch((error: unknown) => {
          console.error(`A login could not be checked: ${messageOf(error)}`);
          throw new Error('unavailable');
        });
        if (result.outcome === 'throttled') throw new Error(`throttled-${Math.ceil(result.waitMs / 1000)}`);
        return result.outcome === 'accepted' ? { id: result.login.name, login: result.login } : null;
      },
    }),
  ],
  callbacks: {
    jwt: ({ token, user }) => (user ? { login: user.login } : token),
    // The cookie holds no role, so that a change to the user applies to their next request.
    session: async ({ session, token }) => ({
      expires: session.expires,
      actor: token.login ? await actorOf(token.login) : null,
    }),
  },
};

export const currentActor = cache(async (): Promise<Actor | null> => {
  // `getServerSession` would take a fault of the metadata database for a missing login.
  const cookie = (await cookies()).get(sessionCookie().name)?.value;
  const token = await decode({ token: cookie, secret: process.env.NEXTAUTH_SECRET ?? '' }).catch(() => null);
  return token?.login ? actorOf(token.login) : null;
});

/** Every page starts with this. A layout's check is not enough, since Next can render a page without its layout. */
export async function requireActor(): Promise<Actor> {
  const actor = await currentActor();
  if (actor) return actor;
  const path = (await headers()).get('x-tailrace-path')?.replace(/[?&]_rsc=[^&]*$/, '') ?? '/';
  redirect(path === '/' ? '/login' : `/login?${new URLSearchParams({ next: path })}`);
}
