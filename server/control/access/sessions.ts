import { type Actor, isRole, type Role } from '@/server/control/actor';
import { auditEntry } from '@/server/control/audit';
import { metadata, type MetadataTransaction, type User } from '@/server/control/metadata';
import { digestOf, newCredential } from './credentials';

export const SESSION_SECONDS = 12 * 60 * 60;

export function actorOfUser({ name, role }: User): Actor {
  return { name, role: role as Role };
}

/** Returns the credential for the user's cookie. `address` is the client's. */
export async function startSession(database: MetadataTransaction, user: User, address: string): Promise<string> {
  const session = newCredential();
  const now = new Date();
  const expiresAt = new Date(now.getTime() + SESSION_SECONDS * 1000);
  await database.session.deleteMany({ where: { expiresAt: { lt: now } } });
  await database.session.create({ data: { digest: digestOf(session), userName: user.name, expiresAt } });
  await database.user.update({ where: { name: user.name }, data: { lastLoginAt: now } });
  const after = { address, with: user.subject ? 'single sign-on' : 'password' };
  await database.auditRecord.create(auditEntry(actorOfUser(user), 'log in', `user ${user.name}`, { after }));
  return session;
}

/** The user behind a session, as of now. Nothing is cached, so a change to the user holds from their next request. */
export async function actorOfSession(session: string): Promise<Actor | null> {
  const user = await (
    await metadata()
  ).user.findFirst({
    where: { disabled: false, sessions: { some: { digest: digestOf(session), expiresAt: { gt: new Date() } } } },
  });
  return user && isRole(user.role) ? actorOfUser(user) : null;
}

export async function endSession(session: string): Promise<void> {
  await (await metadata()).session.deleteMany({ where: { digest: digestOf(session) } });
}
