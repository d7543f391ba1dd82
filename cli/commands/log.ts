import type { Command } from 'commander';
import { family } from '@/cli/arguments';
import { write } from '@/cli/output';
import { localActor } from '@/server/control/actor';
import { TailraceError } from '@/server/errors';

async function openDump(group: string | undefined, binlog: string | undefined) {
  const { dumpBlocks, dumpLog } = await import('@/server/control/log-dump');
  if (group && !binlog) return dumpLog(localActor(), group, new AbortController().signal);
  if (binlog && !group) return dumpBlocks((await import('@/server/sources/mysql/binlog-file')).readBinlogFile(binlog));
  throw new TailraceError(
    'bad-config',
    'Name either a group or a binlog file.',
    'Run `tailrace log dump GROUP` or `tailrace log dump --binlog FILE`.',
  );
}

export function addLogCommands(program: Command): void {
  family(program, 'log')
    .command('dump [group]')
    .description('Print each logged change as a line of JSON')
    .option('--binlog <file>', 'read a MySQL or MariaDB binlog file instead of a group')
    .action(async (group: string | undefined, { binlog }: { binlog?: string }) => {
      for await (const changes of await openDump(group, binlog)) {
        await write(changes.map((change) => `${JSON.stringify(change)}\n`).join(''));
      }
    });
}
