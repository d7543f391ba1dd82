import type { Command } from 'commander';
import { print, say, table } from '@/cli/output';
import { plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import type { ImportResult } from '@/server/control/import';
import { OUTCOMES } from '@/server/schemas/import';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description(
      'Print the tailrace.yaml for a folder of PowerExchange configuration files, and report on each setting',
    )
    .argument('<dir...>', "folders or files: pwxccl.cfg, dbmover.cfg, the Publisher's files, producer.properties")
    .action(async (paths: string[], _options, command: Command) => {
      const { readImportPaths } = await import('@/server/control/import/folder');
      const { importPowerExchange } = await import('@/server/control/import');
      const result = importPowerExchange(localActor(), await readImportPaths(paths));
      say(describeImport(result));
      await print(command, result, () => result.yaml.trimEnd());
    });
}

function describeImport({ settings, skipped }: ImportResult): string {
  const parts = Object.entries(OUTCOMES).flatMap(([outcome, title]) => {
    const rows = settings
      .filter((setting) => setting.outcome === outcome)
      .map(({ file, line, key, note }) => [`  ${file}:${line}`, key, note]);
    return rows.length > 0 ? [`${title}: ${plural(rows.length, 'setting')}\n${table(rows)}\n`] : [];
  });
  if (skipped.length > 0) parts.push(`No PowerExchange settings were found in ${skipped.join(', ')}.\n`);
  return parts.join('\n');
}
