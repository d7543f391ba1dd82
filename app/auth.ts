import { createHash } from 'node:crypto';
import { decode } from 'next-auth/jwt';
import { cookies, headers } from 'next/headers';
import { redirect } from 'next/navigation';
import { cache } from 'react';
import { actorOfSession } from '@/server/control/access/sessions';
import { type Actor, hasRole, type Role } from '@/server/control/actor';

declare module 'next-auth/jwt' {
  interface JWT {
    /** The cookie holds nothing else, so that a change to the user applies to their next request. */
    session?: string;
  }
}

/** Where users reach the console, and so where a single sign-on provider sends them back to. */
export function consoleOrigin(): string {
  return process.env.NEXTAUTH_URL ?? '';
}

/** Browsers share cookies between ports, so each installation names its own. */
export function sessionCookie() {
  const secure = consoleOrigin().startsWith('https:');
  const installation = createHash('sha256')
    .update(process.env.NEXTAUTH_SECRET ?? '')
    .digest('hex');
  return {
    name: `${secure ? '__Host-' : ''}tailrace-session-${installation.slice(0, 8)}`,
    options: { httpOnly: true, sameSite: 'lax', path: '/', secure } as const,
  };
}

export const currentActor = cache(async (): Promise<Actor | null> => {
  // `getServerSession` would take a fault of the metadata database for a missing login.
  const cookie = (await cookies()).get(sessionCookie().name)?.value;
  const token = await decode({ token: cookie, secret: process.env.NEXTAUTH_SECRET ?? '' }).catch(() => null);
  return token?.session ? actorOfSession(token.session) : null;
});

/** Every page starts with this. A layout's check is not enough, since Next can render a page without its layout. */
export async function requireActor(least: Role = 'viewer'): Promise<Actor> {
  const actor = await currentActor();
  if (actor) return hasRole(actor, least) ? actor : redirect(`/no-access?role=${least}`);
  const path = (await headers()).get('x-tailrace-path')?.replace(/[?&]_rsc=[^&]*$/, '') ?? '/';
  redirect(path === '/' ? '/login' : `/login?${new URLSearchParams({ next: path })}`);
}
