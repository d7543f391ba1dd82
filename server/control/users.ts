import { TailraceError } from '@/server/errors';
import { foldUserName } from '@/server/schemas/access';
import { hashPassword } from './access/passwords';
import { providerSetsRoles } from './access/single-sign-on';
import { type Actor, authorize, type Role } from './actor';
import { auditEntry } from './audit';
import { metadata, type MetadataTransaction, type User } from './metadata';
import { compareNames, nameMatcher } from './views/names';

export interface UserSummary {
  name: string;
  role: Role;
  disabled: boolean;
  singleSignOn: boolean;
  createdAt: string;
  lastLoginAt: string | null;
}

export interface NewUser {
  name: string;
  role: Role;
  password: string;
}

export interface UserChange {
  role?: Role;
  disabled?: boolean;
  password?: string;
}

export async function hasUsers(): Promise<boolean> {
  return (await (await metadata()).user.count()) > 0;
}

export async function listUsers(actor: Actor, search?: string): Promise<UserSummary[]> {
  authorize(actor, 'admin');
  const matches = nameMatcher(search);
  const users = (await (await metadata()).user.findMany()).filter(({ name }) => matches(name));
  return users.map(summaryOf).sort((a, b) => compareNames(a.name, b.name));
}

/** The actor's own account. Its role is the one that they act with, which for an API token may be a lesser one. */
export async function ownAccount(actor: Actor): Promise<UserSummary> {
  return { ...summaryOf(await requireUser(await metadata(), actor.name)), role: actor.role };
}

export async function createUser(actor: Actor, { name, role, password }: NewUser): Promise<UserSummary> {
  authorize(actor, 'admin');
  const passwordHash = await hashPassword(password);
  return (await metadata()).$transaction(async (transaction) => {
    if (await transaction.user.findUnique({ where: { name } })) {
      throw new TailraceError('bad-config', `There is already a user ${name}.`, 'Choose another name.');
    }
    await transaction.auditRecord.create(auditEntry(actor, 'create', `user ${name}`, { after: { role } }));
    return summaryOf(await transaction.user.create({ data: { name, role, passwordHash } }));
  });
}

export async function updateUser(actor: Actor, name: string, change: UserChange): Promise<UserSummary> {
  authorize(actor, 'admin');
  const user = await requireUser(await metadata(), name);
  const changesRole = change.role !== undefined && change.role !== user.role;
  if (changesRole || change.disabled) refuseSelf(actor, user);
  if (changesRole && user.subject && (await providerSetsRoles())) {
    throw new TailraceError(
      'bad-config',
      `The role of ${user.name} comes from their groups at the single sign-on provider.`,
      'Change their groups there. To shut them out at once, disable them here.',
    );
  }
  return storeUserChange(actor, user.name, change);
}

/** The caller has authorized it. A new password, or disabling, ends the user's sessions. */
export async function storeUserChange(actor: Actor, name: string, change: UserChange): Promise<UserSummary> {
  const { role, disabled, password } = change;
  const passwordHash = password === undefined ? undefined : await hashPassword(password);
  return (await metadata()).$transaction(async (transaction) => {
    const before = await requireUser(transaction, name);
    if (passwordHash && before.subject) {
      const message = `${name} logs in through single sign-on, and has no password here.`;
      throw new TailraceError('bad-config', message, 'Change it at the provider.');
    }
    const after = await transaction.user.update({ where: { name }, data: { role, disabled, passwordHash } });
    if (passwordHash || disabled) await transaction.session.deleteMany({ where: { userName: name } });
    if (passwordHash) await transaction.auditRecord.create(auditEntry(actor, 'set password', `user ${name}`));
    if (before.role !== after.role || before.disabled !== after.disabled) {
      const audited = { before: accessOf(before), after: accessOf(after) };
      await transaction.auditRecord.create(auditEntry(actor, 'update', `user ${name}`, audited));
    }
    return summaryOf(after);
  });
}

/** With their sessions and API tokens. Their audit records stay. */
export async function removeUser(actor: Actor, name: string): Promise<void> {
  authorize(actor, 'admin');
  const database = await metadata();
  const user = await requireUser(database, name);
  refuseSelf(actor, user);
  await database.$transaction([
    database.user.deleteMany({ where: { name: user.name } }),
    database.auditRecord.create(auditEntry(actor, 'remove', `user ${user.name}`, { before: accessOf(user) })),
  ]);
}

/** So an Admin is always left. */
function refuseSelf(actor: Actor, user: User): void {
  if (actor.local || actor.name !== user.name) return;
  throw new TailraceError('bad-config', 'You cannot take away your own access.', 'Ask another Admin to do it.');
}

async function requireUser(database: MetadataTransaction, name: string): Promise<User> {
  const user = await database.user.findUnique({ where: { name: foldUserName(name) } });
  if (user) return user;
  throw new TailraceError('not-found', `There is no user ${name}.`, 'See the Users page, or `tailrace user list`.');
}

function accessOf({ role, disabled }: User) {
  return { role, disabled };
}

function summaryOf({ name, role, disabled, subject, createdAt, lastLoginAt }: User): UserSummary {
  return {
    name,
    role: role as Role,
    disabled,
    singleSignOn: subject !== null,
    createdAt: createdAt.toISOString(),
    lastLoginAt: lastLoginAt?.toISOString() ?? null,
  };
}
