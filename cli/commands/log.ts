import type { Command } from 'commander';
import { family } from '@/cli/arguments';
import { write } from '@/cli/output';
import { localActor } from '@/server/control/actor';

export function addLogCommands(program: Command): void {
  family(program, 'log')
    .command('dump <group>')
    .description('Print each logged change as a line of JSON')
    .action(async (group: string) => {
      const { dumpLog } = await import('@/server/control/log-dump');
      for await (const changes of await dumpLog(localActor(), group, new AbortController().signal)) {
        await write(changes.map((change) => `${JSON.stringify(change)}\n`).join(''));
      }
    });
}
