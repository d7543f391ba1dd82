import type { Command } from 'commander';
import { family } from '@/cli/arguments';
import { passwordFrom, readText } from '@/cli/input';
import { print, say, table, write } from '@/cli/output';
import { Progress } from '@/cli/progress';
import { formatBytes, formatCount, plural } from '@/components/format';
import { describeExpiry, describeHolders } from '@/components/operations/retention-text';
import { localActor } from '@/server/control/actor';

const MAX_BACKUP_BYTES = 500 << 20;
const tools = () => import('@/server/control/cdct-tools');

export function addCdctCommands(program: Command): void {
  const cdct = family(program, 'cdct');
  cdct
    .command('report <group>')
    .description('List the log files, with their positions, times and counts')
    .action(async (group: string, _options, command: Command) => {
      const files = await (await tools()).cdctReport(localActor(), group);
      const time = (date: Date | null) => date?.toISOString() ?? '-';
      const rows = () =>
        files.map((file) => [
          String(file.number),
          { archive: 'archive only', both: 'archived' }[file.place] ?? (file.closedAt ? 'closed' : 'open'),
          formatBytes(file.bytes),
          formatCount(file.changes),
          time(file.firstCommitAt),
          time(file.lastCommitAt),
          file.endPosition,
        ]);
      await print(command, { files }, () =>
        table([['FILE', 'STATE', 'SIZE', 'CHANGES', 'FIRST COMMIT', 'LAST COMMIT', 'END POSITION'], ...rows()]),
      );
    });

  cdct
    .command('check <group>')
    .description('Read every log file, and list those that are orphaned, missing or damaged')
    .action(async (group: string, _options, command: Command) => {
      const progress = new Progress();
      const findings = await (
        await tools()
      )
        .checkLogFiles(localActor(), group, (done, all) =>
          progress.draw(`Checked ${formatCount(done)} of ${plural(all, 'file')}`, done / all),
        )
        .finally(() => progress.stop());
      await print(
        command,
        { findings },
        () => table(findings.map(({ kind, file, message }) => [kind, file, message])) || 'Every log file is sound.',
      );
      if (findings.length > 0) process.exitCode = 1;
    });

  cdct
    .command('rebuild <group>')
    .description('Rebuild the CDCT from the log files')
    .action(async (group: string, _options, command: Command) => {
      const files = await (await tools()).rebuildCdct(localActor(), group);
      say(`The CDCT of ${group} lists ${plural(files, 'file')}.`);
      await print(command, { files });
    });

  cdct
    .command('backup <group>')
    .description('Print a backup of the CDCT')
    .action(async (group: string) =>
      write(`${JSON.stringify(await (await tools()).backUpCdct(localActor(), group))}\n`),
    );

  cdct
    .command('restore <group>')
    .description("Restore the CDCT, and an encrypted log's key, from a backup")
    .requiredOption('-f, --file <file>', 'the backup, or - for standard input')
    .option('--password-env <name>', "the environment variable that holds an encrypted log's password")
    .action(async (group: string, { file, passwordEnv }: { file: string; passwordEnv?: string }, command: Command) => {
      const files = await (
        await tools()
      ).restoreCdct(
        localActor(),
        group,
        await readText(file, 'the backup', MAX_BACKUP_BYTES),
        passwordFrom(passwordEnv),
      );
      say(`Restored the entries of ${plural(files, 'file')}.`);
      await print(command, { files });
    });

  cdct
    .command('expire <group>')
    .description('Archive closed log files, delete those that have expired, and say who holds others back')
    .action(async (group: string, _options, command: Command) => {
      const report = await (await tools()).expireLogFiles(localActor(), group);
      await print(command, report, () => [describeExpiry(report), ...describeHolders(report)].join('\n'));
    });
}
