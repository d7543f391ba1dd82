import { type Role, roles } from '@/server/control/actor';
import { auditEntry } from '@/server/control/audit';
import { metadata, type MetadataTransaction, type User } from '@/server/control/metadata';
import { foldUserName, MAX_NAME_CHARACTERS } from '@/server/schemas/access';
import { actorOfUser, startSession } from './sessions';
import { mapsGroups, type SingleSignOn } from './single-sign-on';

/** What the provider has vouched for. */
export type Claims = Record<string, unknown> & { sub: string };

export type ProviderLogin = { session: string } | { refusal: 'no-role' | 'disabled' | 'name-taken' };

/** A user is known by the provider's own id alone: names and e-mail addresses can often be chosen freely there. */
export async function logInThroughProvider(
  provider: SingleSignOn,
  claims: Claims,
  address: string,
): Promise<ProviderLogin> {
  const subject = `${provider.issuer} ${claims.sub}`;
  return (await metadata()).$transaction(async (database): Promise<ProviderLogin> => {
    let user = await database.user.findUnique({ where: { subject } });
    if (user?.disabled) return { refusal: 'disabled' };
    const role = user && !mapsGroups(provider) ? (user.role as Role) : roleFor(provider, claims);
    if (!role) {
      if (user) await shutOut(database, user);
      return { refusal: 'no-role' };
    }
    if (!user) {
      const name = nameFor(claims);
      // TAILRACE_ADMIN_PASSWORD gives `admin` a password.
      if (name === 'admin' || (await database.user.findUnique({ where: { name } }))) return { refusal: 'name-taken' };
      user = await database.user.create({ data: { name, subject, role } });
      await database.auditRecord.create(auditEntry(actorOfUser(user), 'create', `user ${name}`, { after: { role } }));
    } else if (user.role !== role) {
      const change = { before: { role: user.role }, after: { role, with: 'single sign-on' } };
      user = await database.user.update({ where: { subject }, data: { role } });
      await database.auditRecord.create(auditEntry(actorOfUser(user), 'update', `user ${user.name}`, change));
    }
    return { session: await startSession(database, user, address) };
  });
}

async function shutOut(database: MetadataTransaction, user: User): Promise<void> {
  const where = { userName: user.name };
  await database.session.deleteMany({ where });
  const after = { with: 'single sign-on', revokedTokens: (await database.apiToken.deleteMany({ where })).count };
  await database.auditRecord.create(auditEntry(actorOfUser(user), 'fail to log in', `user ${user.name}`, { after }));
}

function roleFor({ groups, groupsClaim, defaultRole }: SingleSignOn, claims: Claims): Role | null {
  const reach = (value: unknown, key: string) => (value as Record<string, unknown> | undefined)?.[key];
  // A claim's own name may hold dots, as one named by a URL does.
  const memberOf = [claims[groupsClaim] ?? groupsClaim.split('.').reduce(reach, claims)].flat();
  return roles.findLast((role) => groups[role]?.some((group) => memberOf.includes(group))) ?? defaultRole;
}

function nameFor({ preferred_username, email, sub }: Claims): string {
  const names = [preferred_username, email, sub].map((name) =>
    typeof name === 'string' ? foldUserName(name.replace(/\p{C}/gu, '')).slice(0, MAX_NAME_CHARACTERS) : '',
  );
  // A name of dots alone could not stand in a URL's path.
  return names.find((name) => /[^.]/.test(name)) ?? 'unnamed';
}
