import { type Command, Option } from 'commander';
import { family } from '@/cli/arguments';
import { confirm, passwordFrom, readText, YES } from '@/cli/input';
import { describeFault, print, say, table } from '@/cli/output';
import { Progress } from '@/cli/progress';
import { formatBytes, plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import type { ApplyOptions } from '@/server/control/config/apply';
import { hasFailed, type Plan } from '@/server/control/config/changes';
import type { ConfigDocument } from '@/server/control/config/document';

interface ConfigOptions {
  file: string;
  prune?: boolean;
  force?: boolean;
}

interface ColdStartOptions extends Partial<ConfigOptions> {
  passwordEnv?: string;
  encryption: boolean;
  yes?: boolean;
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
      const { exportConfig, toYaml } = await import('@/server/control/config/export');
      const config = await exportConfig(localActor());
      await print(command, config, () => toYaml(config).trimEnd());
    });

  family(program, 'logger')
    .command('cold-start <group>')
    .description("Discard a group's position and log files, and capture from now")
    .option(FILE[0], 'a config to apply with it, such as one that names another server')
    .option('--password-env <name>', 'encrypt the new log, under the password in this environment variable')
    .addOption(new Option('--no-encryption', 'stop encrypting').conflicts('passwordEnv'))
    .option(...YES)
    .option(...FORCE)
    .action(
      async (group: string, { file, force, yes, passwordEnv, encryption }: ColdStartOptions, command: Command) => {
        const document = file ? await readDocument(file) : { values: {} };
        const logPassword = encryption ? passwordFrom(passwordEnv) : null;
        const { files, bytes } = await (await import('@/server/control/retention')).retentionReport(group);
        say(
          `A cold start discards the position of ${group} and its ${plural(files, 'log file')} (${formatBytes(bytes)}), with any changes not yet delivered. Its targets must then be loaded again.`,
        );
        await confirm(yes);
        await apply(command, document, { coldStart: group, logPassword, force });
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
  // A cold start has no --prune, and often no config.
  const changes = plan.changes.filter(({ action }) => action !== 'keep' || !options.coldStart);
  await print(command, plan, () => describeChanges({ ...plan, changes }));
}

export async function readDocument(file: string): Promise<ConfigDocument> {
  const { MAX_CONFIG_BYTES, readConfig } = await import('@/server/control/config/document');
  return readConfig(await readText(file, 'the config', MAX_CONFIG_BYTES), process.env);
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
    say(`${describeFault(found)}\n`);
  }
}
