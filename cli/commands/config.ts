import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { family } from '@/cli/arguments';
import { print, say, table } from '@/cli/output';
import { Progress } from '@/cli/progress';
import { describeCheck } from '@/server/checks';
import { localActor } from '@/server/control/actor';
import type { ApplyOptions } from '@/server/control/config/apply';
import { hasFailed, type Plan } from '@/server/control/config/changes';
import type { ConfigDocument } from '@/server/control/config/document';
import { messageOf, TailraceError } from '@/server/errors';

interface ConfigOptions {
  file: string;
  prune?: boolean;
  force?: boolean;
}

const FILE = ['-f, --file <file>', 'the config, or - for standard input'] as const;
const PRUNE = ['--prune', 'remove what the config lacks'] as const;
const FORCE = ['--force', 'remove things even if their source or target cannot be cleaned up'] as const;

export function addConfigCommands(program: Command): void {
  program
    .command('plan')
    .description('Check a config against its sources and targets, and show what applying it would change')
    .option(...FILE, 'tailrace.yaml')
    .option(...PRUNE)
    .action(async ({ file, prune }: ConfigOptions, command: Command) => {
      const { planConfig } = await import('@/server/control/config/plan');
      const plan = await planConfig(localActor(), await readDocument(file), { prune });
      await print(command, plan, () => describeChanges(plan));
      sayChecks(plan, ['warning', 'failed']);
      say(`${plan.checks.filter(({ result }) => result === 'passed').length} of ${plan.checks.length} checks passed.`);
      if (hasFailed(plan.checks)) process.exitCode = 1;
    });

  program
    .command('apply')
    .description('Check a config, store it and fix the capture point')
    .option(...FILE, 'tailrace.yaml')
    .option(...PRUNE)
    .option(...FORCE)
    .action(async ({ file, prune, force }: ConfigOptions, command: Command) =>
      apply(command, await readDocument(file), { prune, force }),
    );

  program
    .command('export')
    .description('Print the stored config, with secrets as ${NAME}')
    .action(async (_options, command: Command) => {
      const [{ exportConfig }, { stringify }] = await Promise.all([
        import('@/server/control/config/export'),
        import('yaml'),
      ]);
      const config = await exportConfig(localActor());
      await print(command, config, () => stringify(config, { lineWidth: 0 }).trimEnd());
    });

  family(program, 'logger')
    .command('cold-start <group>')
    .description("Discard a group's position and log files, and capture from now")
    .option(FILE[0], 'a config to apply with it, such as one that names another server')
    .option('--yes', 'do not ask')
    .option(...FORCE)
    .action(
      async (group: string, { file, force, yes }: Partial<ConfigOptions> & { yes?: boolean }, command: Command) => {
        const document = file ? await readDocument(file) : { values: {} };
        say(
          `A cold start deletes the log files of ${group}, with any changes not yet delivered. Its targets must then be loaded again.`,
        );
        if (!yes) await confirm();
        await apply(command, document, { coldStart: group, force });
      },
    );
}

async function apply(command: Command, document: ConfigDocument, options: ApplyOptions): Promise<void> {
  const { applyConfig } = await import('@/server/control/config/apply');
  const plan = await applyConfig(localActor(), document, {
    ...options,
    onPlan: (planned) => sayChecks(planned, ['warning']),
    notify: new Progress().waitingFor,
    warn: say,
  });
  await print(command, plan, () => describeChanges(plan));
}

async function readDocument(file: string): Promise<ConfigDocument> {
  const { MAX_CONFIG_BYTES, readConfig } = await import('@/server/control/config/document');
  let text = '';
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)).setEncoding('utf8')) {
      if ((text += chunk as string).length > MAX_CONFIG_BYTES) break;
    }
  } catch (error) {
    throw new TailraceError('bad-config', `Cannot read the config: ${messageOf(error)}`, 'Give its path with -f.');
  }
  return readConfig(text, process.env);
}

function describeChanges({ changes }: Plan): string {
  const rows = changes.map(({ action, kind, name, detail }) => [
    action,
    kind,
    name,
    action === 'keep' ? 'not in the config; --prune removes it' : (detail ?? ''),
  ]);
  return rows.length > 0 ? table(rows) : 'No changes.';
}

function sayChecks({ checks }: Plan, results: string[]): void {
  for (const found of checks.filter(({ result }) => results.includes(result))) {
    say(`${found.result === 'failed' ? 'Failed' : 'Warning'}: ${found.subject}: ${describeCheck(found)}\n`);
  }
}

async function confirm(): Promise<void> {
  const terminal = process.stdin.isTTY ? createInterface({ input: process.stdin, output: process.stderr }) : undefined;
  const answer = await terminal?.question('Go on? [y/N] ');
  terminal?.close();
  if (!/^y(es)?$/i.test(answer?.trim() ?? ''))
    throw new TailraceError('bad-config', 'Nothing was changed.', 'Answer yes, or add --yes.');
}
