import { createHash } from 'node:crypto';
import { TailraceError } from '@/server/errors';
import { type Actor, isRole } from './actor';
import { LoginThrottle } from './login-throttle';
import { metadata, type User } from './metadata';

const ADMIN = 'admin';
const MAX_NAME_CHARACTERS = 256;
const MAX_PASSWORD_CHARACTERS = 1024;

/** What a session remembers. `stamp` changes with the password, which ends the sessions begun with the old one. */
export interface Login {
  name: string;
  stamp: string;
}

export type LoginResult =
  { outcome: 'accepted'; login: Login } | { outcome: 'refused' } | { outcome: 'throttled'; waitMs: number };

const attemptsByName = new LoginThrottle(5);
const attemptsByAddress = new LoginThrottle(30);

/** Argon2id with the library's defaults: 19 MiB, two passes. */
export async function hashPassword(password: string): Promise<string> {
  const { hash } = await import('@node-rs/argon2');
  return hash(password.normalize());
}

async function matches(passwordHash: string, password: string): Promise<boolean> {
  const { verify } = await import('@node-rs/argon2');
  return verify(passwordHash, password.normalize());
}

/** Makes TAILRACE_ADMIN_PASSWORD, if set, the password of the user `admin`. */
export async function ensureAdminFromEnvironment(): Promise<void> {
  // A secret read from a file often ends with a line break, which no login form can send.
  const password = process.env.TAILRACE_ADMIN_PASSWORD?.replace(/[\r\n]+$/, '');
  if (!password) return;
  if (password.length > MAX_PASSWORD_CHARACTERS) {
    throw new TailraceError(
      'bad-config',
      `TAILRACE_ADMIN_PASSWORD is longer than ${MAX_PASSWORD_CHARACTERS} characters.`,
      'Choose a shorter password.',
    );
  }
  const database = await metadata();
  const admin = await database.user.findUnique({ where: { name: ADMIN } });
  if (admin && (await matches(admin.passwordHash, password))) return;
  const passwordHash = await hashPassword(password);
  await database.$transaction([
    database.auditRecord.create({
      data: { actor: 'TAILRACE_ADMIN_PASSWORD', action: admin ? 'user.set-password' : 'user.create', subject: ADMIN },
    }),
    database.user.upsert({
      where: { name: ADMIN },
      create: { name: ADMIN, passwordHash, role: 'admin' },
      update: { passwordHash },
    }),
  ]);
}

export async function hasUsers(): Promise<boolean> {
  return (await (await metadata()).user.count()) > 0;
}

/** Unknown, disabled and mistyped logins get the same answer, after the same work. `address` is the client's. */
export async function verifyLogin(name: string, password: string, address: string): Promise<LoginResult> {
  if (name.length > MAX_NAME_CHARACTERS || name.includes('\0') || password.length > MAX_PASSWORD_CHARACTERS) {
    return { outcome: 'refused' };
  }
  const waitMs = Math.max(attemptsByName.waitMs(name), attemptsByAddress.waitMs(address));
  if (waitMs > 0) return { outcome: 'throttled', waitMs };
  attemptsByName.count(name);
  attemptsByAddress.count(address);

  const user = await (await metadata()).user.findUnique({ where: { name } });
  if (!user) {
    await hashPassword(password);
    return { outcome: 'refused' };
  }
  if (!(await matches(user.passwordHash, password)) || user.disabled) return { outcome: 'refused' };
  attemptsByName.forget(name);
  // Other failures stand, or one valid account could clear the way for guessing at the rest.
  attemptsByAddress.uncount(address);
  return { outcome: 'accepted', login: { name, stamp: stampOf(user) } };
}

/** The user behind a session as of now, or null if they were since removed, disabled or given a new password. */
export async function actorOf({ name, stamp }: Login): Promise<Actor | null> {
  const user = await (await metadata()).user.findUnique({ where: { name } });
  if (!user || user.disabled || stampOf(user) !== stamp || !isRole(user.role)) return null;
  return { name, role: user.role };
}

function stampOf({ passwordHash }: User): string {
  return createHash('sha256').update(passwordHash).digest('base64url');
}
