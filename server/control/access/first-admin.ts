import type { Actor } from '@/server/control/actor';
import { auditEntry } from '@/server/control/audit';
import { metadata } from '@/server/control/metadata';
import { hasUsers } from '@/server/control/users';
import { TailraceError } from '@/server/errors';
import { MAX_PASSWORD_CHARACTERS } from '@/server/schemas/access';
import { digestOf, newCredential } from './credentials';
import { hashPassword, passwordMatches } from './passwords';
import { readSetting } from './settings';

export const SETUP_CODE_HOURS = 24;
const SETTING = 'set-up code';

interface SetupCode {
  digest: string;
  expiresAtMs: number;
}

/** A code that lets its holder create the first Admin, unless there are users. It replaces any earlier one. */
export async function issueSetupCode(): Promise<string | undefined> {
  if (await hasUsers()) return undefined;
  const code = newCredential();
  const value = { digest: digestOf(code), expiresAtMs: Date.now() + SETUP_CODE_HOURS * 3_600_000 } satisfies SetupCode;
  const row = { name: SETTING, value };
  await (await metadata()).setting.upsert({ where: { name: SETTING }, create: row, update: row });
  return code;
}

export async function createFirstAdmin(code: string, name: string, password: string): Promise<void> {
  const issued = await readSetting<SetupCode>(SETTING);
  if (issued?.digest !== digestOf(code) || issued.expiresAtMs < Date.now()) throw unusableCode();
  const passwordHash = await hashPassword(password);
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    const { count } = await transaction.setting.deleteMany({ where: { name: SETTING } });
    if (count === 0 || (await transaction.user.count()) > 0) throw unusableCode();
    await transaction.user.create({ data: { name, passwordHash, role: 'admin' } });
    const after = { role: 'admin', with: 'set-up link' };
    await transaction.auditRecord.create(auditEntry({ name, role: 'admin' }, 'create', `user ${name}`, { after }));
  });
}

function unusableCode(): TailraceError {
  return new TailraceError(
    'forbidden',
    'This set-up link has been used, has expired or is mistyped.',
    'While there are no users, each "tailrace start" prints a new one. Use the latest.',
  );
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
  const name = 'admin';
  const database = await metadata();
  const admin = await database.user.findUnique({ where: { name } });
  if (admin && (await passwordMatches(admin.passwordHash, password))) return;
  const passwordHash = await hashPassword(password);
  const actor: Actor = { name: 'TAILRACE_ADMIN_PASSWORD', role: 'admin', local: true };
  await database.$transaction([
    database.user.upsert({ where: { name }, create: { name, passwordHash, role: 'admin' }, update: { passwordHash } }),
    database.session.deleteMany({ where: { userName: name } }),
    database.auditRecord.create(auditEntry(actor, admin ? 'set password' : 'create', `user ${name}`)),
  ]);
}
