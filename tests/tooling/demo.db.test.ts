import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Child } from '@/demo/servers/child';
import { freePort } from '@/demo/servers/free-port';
import { missing } from '@/tests/support/servers';
import { expectOrdersToArrive, factsOf } from './demo-run';

function runningProcesses() {
  return execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(' ') }));
}

function descendants(pid, all = runningProcesses()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

test.skipIf(missing('ps'))('the demo replicates a live shop, and Ctrl-C leaves nothing behind', async () => {
  const port = await freePort();
  const demo = new Child('npm', ['run', 'demo', '--', '--port', String(port)]);
  onTestFinished(() => demo.stop());
  const fact = await factsOf(demo);

  expect(fact('Console')).toBe(`http://127.0.0.1:${port}`);
  expect(await (await fetch(fact('Console'))).text()).toContain('Tailrace');

  await expectOrdersToArrive(fact);

  const started = descendants(demo.pid);
  const commands = started.map(({ command }) => command).join('\n');
  expect(commands).toContain('tailrace.js start');
  const folders = [dirname(fact('Config')), /postgres -D (.+)\/data /.exec(commands)[1]];
  expect(folders.filter(existsSync)).toEqual(folders);

  // A terminal signals the whole process group.
  process.kill(-demo.pid, 'SIGINT');
  expect(await demo.exited).toBe(0);
  expect(folders.filter(existsSync)).toEqual([]);
  const pids = new Set(started.map(({ pid }) => pid));
  await expect.poll(() => runningProcesses().filter(({ pid }) => pids.has(pid)), { timeout: 3000 }).toEqual([]);
});
