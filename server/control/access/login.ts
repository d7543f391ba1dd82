import type { Actor } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { LoginThrottle } from '@/server/control/login-throttle';
import { metadata } from '@/server/control/metadata';
import { storeUserChange } from '@/server/control/users';
import { TailraceError } from '@/server/errors';
import { foldUserName, MAX_NAME_CHARACTERS, MAX_PASSWORD_CHARACTERS } from '@/server/schemas/access';
import { passwordMatches } from './passwords';
import { actorOfUser, startSession } from './sessions';

export type LoginResult =
  { outcome: 'accepted'; session: string } | { outcome: 'refused' } | { outcome: 'throttled'; waitMs: number };

const attemptsByName = new LoginThrottle(5);
const attemptsByAddress = new LoginThrottle(30);
const passwordChanges = new LoginThrottle(5);

/** Unknown, disabled and mistyped logins get the same answer, after the same hash. `address` is the client's. */
export async function logIn(typedName: string, password: string, address: string): Promise<LoginResult> {
  if (typedName.length > MAX_NAME_CHARACTERS || typedName.includes('\0') || password.length > MAX_PASSWORD_CHARACTERS) {
    return { outcome: 'refused' };
  }
  const name = foldUserName(typedName);
  const waitMs = Math.max(attemptsByName.waitMs(name), attemptsByAddress.waitMs(address));
  if (waitMs > 0) return { outcome: 'throttled', waitMs };
  attemptsByName.count(name);
  attemptsByAddress.count(address);

  const database = await metadata();
  const user = await database.user.findUnique({ where: { name } });
  if (!(await passwordMatches(user?.passwordHash, password)) || !user || user.disabled) {
    // An unknown name is not recorded: it is often a password typed into the wrong field.
    if (user) await audit(actorOfUser(user), 'fail to log in', `user ${name}`, { after: { address } });
    return { outcome: 'refused' };
  }
  attemptsByName.forget(name);
  // Other failures stand, or one valid account could clear the way for guessing at the rest.
  attemptsByAddress.uncount(address);
  return database.$transaction(async (transaction): Promise<LoginResult> => {
    // The password may have been changed while it was being checked.
    const where = { name, passwordHash: user.passwordHash, disabled: false };
    const { count } = await transaction.user.updateMany({ where, data: { disabled: false } });
    return count === 0
      ? { outcome: 'refused' }
      : { outcome: 'accepted', session: await startSession(transaction, user, address) };
  });
}

/** Ends all the user's sessions, this one included. */
export async function changeOwnPassword(actor: Actor, current: string, password: string): Promise<void> {
  const waitMs = passwordChanges.waitMs(actor.name);
  if (waitMs > 0) throw new TailraceError('busy', 'Too many attempts.', `Try again in ${Math.ceil(waitMs / 1000)} s.`);
  passwordChanges.count(actor.name);
  const user = await (await metadata()).user.findUnique({ where: { name: actor.name } });
  if (!user?.subject && !(await passwordMatches(user?.passwordHash, current))) {
    throw new TailraceError('bad-config', 'The current password is wrong.', 'An Admin can set a new one for you.');
  }
  passwordChanges.forget(actor.name);
  await storeUserChange(actor, actor.name, { password });
}
