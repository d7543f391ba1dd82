import { resolve } from 'node:path';
import type { Command } from 'commander';
import { describeFault, print, say, table } from '@/cli/output';
import { plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import { TailraceError } from '@/server/errors';

const PASSWORD = [
  '--password-env <name>',
  "the variable that holds the backup's password",
  'TAILRACE_BACKUP_PASSWORD',
] as const;

function backupPassword(variable: string): string {
  const password = process.env[variable];
  if (password) return password;
  throw new TailraceError(
    'bad-config',
    'A backup holds every stored password, so it is encrypted, and no password for it is set.',
    'Put one in the environment variable TAILRACE_BACKUP_PASSWORD, or in the one that --password-env names.',
  );
}

export function addUpkeepCommands(program: Command): void {
  program
    .command('backup')
    .description('Write the metadata and the keys to a new, encrypted file, while workers go on')
    .argument('<file>')
    .option(...PASSWORD)
    .action(async (file: string, { passwordEnv }: { passwordEnv: string }, command: Command) => {
      const { backUp } = await import('@/server/control/backup/backup');
      const summary = await backUp(localActor(), resolve(file), backupPassword(passwordEnv));
      say(`Wrote ${summary.file}, with ${plural(summary.rows.Group ?? 0, 'group')}. Log files are not in it.`);
      await print(command, summary);
    });

  program
    .command('restore')
    .description('Fill an installation that has no connections yet from a backup')
    .argument('<file>')
    .option(...PASSWORD)
    .option('--paused', 'leave every worker and workflow stopped, as when the original still runs')
    .action(async (file: string, options: { passwordEnv: string; paused?: boolean }, command: Command) => {
      const { restore } = await import('@/server/control/backup/restore');
      const restored = await restore(localActor(), resolve(file), backupPassword(options.passwordEnv), options);
      say(`Restored the backup of ${restored.createdAt}, with ${plural(restored.groups.length, 'group')}.`);
      for (const name of restored.droppedOrders)
        say(`${name} had a reload or a move of its tokens waiting. Ask for it again if it is still wanted.`);
      if (!options.paused)
        say('Make sure that the original no longer runs. Then run `tailrace doctor` and `tailrace start`.');
      await print(command, restored);
    });

  program
    .command('doctor')
    .description('Check this host, the metadata, the workers, and every source and target')
    .option('--bundle <file>', 'also write a support bundle, which holds no secret and no row')
    .action(async ({ bundle }: { bundle?: string }, command: Command) => {
      const { runChecks } = await import('@/server/control/doctor/checks');
      const checks = await runChecks(localActor());
      const faults = checks.filter(({ result }) => result !== 'passed');
      const subjects = [...new Set(checks.map(({ subject }) => subject))].map((subject) => {
        const own = checks.filter((found) => found.subject === subject);
        return [subject, `${own.filter(({ result }) => result === 'passed').length} of ${own.length} passed`];
      });
      await print(command, { checks }, () => [table(subjects), ...faults.map(describeFault)].join('\n\n'));
      if (faults.some(({ result }) => result === 'failed')) process.exitCode = 1;
      if (bundle === undefined) return;
      const { writeSupportBundle } = await import('@/server/control/doctor/bundle');
      await writeSupportBundle(localActor(), resolve(bundle), checks);
      say(`Wrote ${resolve(bundle)}. It names your hosts, users and tables: read it before you send it.`);
    });
}
