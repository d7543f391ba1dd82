import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Child, run } from '@/demo/servers/child';
import { loopback } from '@/demo/servers/free-port';
import { createScratch } from '@/demo/servers/scratch';
import { packageRoot } from '@/server/control/home';
import { inheritedEnvironment } from './environment';
import type { Contribution, Stage } from './stage';

function configText(contributions: Contribution[]): string {
  const config: Record<string, object> = {};
  for (const [section, entries] of contributions.flatMap((part) => Object.entries(part.config))) {
    config[section] = { ...config[section], ...entries };
  }
  return stringify(config);
}

function answers(url: string): Promise<boolean> {
  return fetch(url, { signal: AbortSignal.timeout(10_000) }).then(
    async (response) => (await response.text()) !== '' && response.ok,
    () => false,
  );
}

/** Applies the parts' config and starts Tailrace, with the commands that a user would type. Returns what to show. */
export async function runTailrace(
  stage: Stage,
  contributions: Contribution[],
  port: number,
): Promise<Record<string, string>> {
  const scratch = await createScratch('demo');
  stage.onStop(() => scratch.remove());
  const configFile = await scratch.write('tailrace.yaml', configText(contributions));
  const home = join(scratch.path, 'home');
  const password = randomBytes(9).toString('hex');
  const env = {
    ...inheritedEnvironment(),
    ...Object.fromEntries(contributions.flatMap((part) => Object.entries(part.env ?? {}))),
    TAILRACE_HOME: home,
    TAILRACE_ADMIN_PASSWORD: password,
  };
  const cli = join(packageRoot(), 'bin', 'tailrace.js');
  const onOutput = (text: string) => process.stderr.write(text);

  stage.say(`\n$ tailrace apply -f ${configFile}`);
  await run(process.execPath, [cli, 'apply', '-f', configFile], { env, onOutput });

  stage.say(`\n$ tailrace start --port ${port}`);
  const listener = new Child(process.execPath, [cli, 'start', '--port', String(port)], { env, onOutput });
  stage.onStop(() => listener.stop('SIGINT'));
  const url = `http://${loopback}:${port}`;
  await listener.waitUntil(() => answers(url));
  stage.watch(listener.exited.then(() => Promise.reject(new Error('Tailrace has stopped, so the demo ends.'))));

  return {
    Console: url,
    User: 'admin',
    Password: password,
    Config: configFile,
    Status: `TAILRACE_HOME=${home} node ${cli} status`,
  };
}
