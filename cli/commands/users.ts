import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { type Command, Option } from 'commander';
import { print, say, table } from '@/cli/output';
import { localActor, type Role, roles } from '@/server/control/actor';
import type { UserChange } from '@/server/control/users';
import { TailraceError } from '@/server/errors';

const users = () => import('@/server/control/users');

export function addUserCommands(program: Command): void {
  const user = program.command('user').description("Manage the console's users");
  const roleOption = () => new Option('--role <role>', 'what they may do').choices(roles);

  user
    .command('list')
    .description('List users')
    .action(async (_options, command: Command) => {
      const found = await (await users()).listUsers(localActor());
      const rows = found.map(({ name, role, singleSignOn, disabled }) => [
        name,
        role,
        singleSignOn ? 'single sign-on' : 'password',
        disabled ? 'disabled' : 'active',
      ]);
      await print(command, { users: found }, () => table([['NAME', 'ROLE', 'LOGIN', 'STATE'], ...rows]));
    });

  user
    .command('add <name>')
    .description('Add a user. The password is asked for, or read from standard input')
    .addOption(roleOption().default('viewer'))
    .action(async (typed: string, { role }: { role: Role }, command: Command) => {
      const name = await checked('userName', typed);
      const password = await readPassword();
      await print(command, await (await users()).createUser(localActor(), { name, role, password }));
      say(`Added ${name} with the role ${role}.`);
    });

  const changing = (name: string, description: string, change: (options: UserChange) => Promise<UserChange>) =>
    user
      .command(`${name} <name>`)
      .description(description)
      .action(async (subject: string, options: UserChange, command: Command) => {
        await print(command, await (await users()).updateUser(localActor(), subject, await change(options)));
      });
  changing('password', 'Set a new password, asked for or read from standard input', async () => ({
    password: await readPassword(),
  }));
  changing('update', "Change a user's role", async ({ role }) => ({ role })).addOption(
    roleOption().makeOptionMandatory(),
  );
  changing('disable', 'Shut a user and their API tokens out', async () => ({ disabled: true }));
  changing('enable', 'Let a disabled user in again', async () => ({ disabled: false }));

  user
    .command('remove <name>')
    .description('Remove a user, with their API tokens')
    .action(async (name: string) => (await users()).removeUser(localActor(), name));
}

async function checked(schema: 'userName' | 'newPassword', text: string): Promise<string> {
  const result = (await import('@/server/schemas/access'))[schema].safeParse(text);
  if (result.success) return result.data;
  throw new TailraceError('bad-config', `${result.error.issues[0]!.message}.`);
}

/** Never an argument, which other users of this host could see. */
async function readPassword(): Promise<string> {
  const terminal = process.stdin.isTTY;
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const input = createInterface({ input: process.stdin, output: unseen, terminal });
  const lines = input[Symbol.asyncIterator]();
  const ask = async (prompt: string) => {
    if (terminal) process.stderr.write(prompt);
    const line = ((await lines.next()).value as string | undefined) ?? '';
    if (terminal) say('');
    return line;
  };
  try {
    const password = await checked('newPassword', (await ask('Password: ')).replace(/^\uFEFF/, ''));
    if (!terminal || password === (await ask('Once more: '))) return password;
    throw new TailraceError('bad-config', 'The two passwords differ.', 'Try again.');
  } finally {
    input.close();
  }
}
