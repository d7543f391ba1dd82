import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { logIn } from '@/server/control/access/login';
import { useHome } from './site';

useHome();

const user = (args: string[], input = '') =>
  spawnSync(process.execPath, ['bin/tailrace.js', 'user', ...args], { input, encoding: 'utf8' });

test('the command line lets a locked-out Admin back in, with a password from a pipe', async () => {
  expect(user(['add', 'Ann', '--role', 'admin'], 'short\n')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('at least 12'),
  });
  expect(user(['add', 'Ann', '--role', 'admin'], 'the forgotten one').status).toBe(0);
  expect(user(['password', 'ann'], '\uFEFFsaved by Notepad\r\n').status).toBe(0);
  expect((await logIn('ann', 'saved by Notepad', 'here')).outcome).toBe('accepted');
  expect(JSON.parse(user(['disable', 'ann', '--json']).stdout)).toMatchObject({ role: 'admin', disabled: true });
});
