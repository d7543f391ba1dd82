import type { Command } from 'commander';
import { family } from '@/cli/arguments';
import { confirm, YES } from '@/cli/input';
import { print, say, table } from '@/cli/output';
import { Progress } from '@/cli/progress';
import { stopSignal } from '@/cli/signals';
import { formatBytes, formatCount, formatDuration, formatRate, plural } from '@/components/format';
import { describeArchive, describeHolders } from '@/components/operations/retention-text';
import { localActor } from '@/server/control/actor';
import type { LoggerStatistics } from '@/server/control/logger-commands';
import { TailraceError } from '@/server/errors';

const commands = () => import('@/server/control/logger-commands');

export function addLoggerCommands(program: Command): void {
  const logger = family(program, 'logger');
  logger
    .command('cycle <group>')
    .description('Log everything committed so far, whether or not the Logger is running')
    .action(cycle);

  logger
    .command('switch <group>')
    .description('Close the open log file, so that batch extractions see it')
    .action(async (group: string, _options, command: Command) => {
      const closed = await (await commands()).switchLogFile(localActor(), group);
      say(closed === undefined ? 'No open log file holds a change.' : `Closed log file ${closed}.`);
      await print(command, { closed: closed ?? null });
    });

  logger
    .command('stats <group>')
    .description("Show a Logger's state, its log's size and its changes by table")
    .action(async (group: string, _options, command: Command) => {
      const statistics = await (await commands()).loggerStatistics(localActor(), group);
      await print(command, statistics, () => describeStatistics(statistics));
    });

  logger
    .command('shutdown <group>')
    .description('Close the log file and stop the Logger, until `tailrace restart`')
    .option('--after-cycle', 'first log everything committed so far')
    .action(async (group: string, { afterCycle }: { afterCycle?: boolean }) => {
      if (afterCycle) await cycle(group);
      await (await import('@/server/control/workers/commands')).stopWorker(localActor(), group, 'logger');
    });

  logger
    .command('take-over <group>')
    .description("Make this host the keeper of a group's log, from a copy of its folder or from its archive")
    .option('--partial', 'go on even if the newest files are lost')
    .action(async (group: string, { partial = false }: { partial?: boolean }, command: Command) => {
      const files = await (await import('@/server/control/hosts/log-store')).takeOverLog(localActor(), group, partial);
      say(`This host now keeps the log of ${group}, with ${plural(files, 'file')}.`);
      await print(command, { files });
    });

  logger
    .command('special-start <group>')
    .description('Keep the log files, but go on from a later place. Without tokens, from now')
    .option('--sequence <hex>', 'the sequence token')
    .option('--restart <hex>', 'the restart token')
    .option(...YES)
    .action(
      async (group: string, options: { sequence?: string; restart?: string; yes?: boolean }, command: Command) => {
        const { parseHex } = await import('@/server/control/tokens/validate');
        const [sequence, restart] = [options.sequence, options.restart].map((text) => parseHex(text ?? ''));
        const tokens = sequence && restart ? { sequence, restart } : undefined;
        if (!tokens && (options.sequence ?? options.restart) !== undefined) {
          throw new TailraceError(
            'bad-config',
            'A special start takes both tokens, as hex, or neither.',
            `\`tailrace tokens generate ${group}\` prints a pair.`,
          );
        }
        say(
          `A special start skips the changes to ${group} that are not logged yet. Its applications stop there until they are reloaded or moved on.`,
        );
        await confirm(options.yes);
        await print(command, await (await commands()).specialStart(localActor(), group, tokens));
      },
    );
}

async function cycle(group: string): Promise<void> {
  const progress = new Progress();
  const stop = stopSignal();
  const { cycleLogger } = await import('@/workers/catch-up');
  await cycleLogger(localActor(), group, stop, { onActivity: progress.show }).finally(() => progress.stop());
  if (stop.aborted) throw new TailraceError('timeout', 'The cycle was interrupted.');
}

function describeStatistics({ status, encrypted, retention, changes, uows, tables }: LoggerStatistics): string {
  const retained = status.activity?.source?.retainedBytes;
  const facts = table([
    ['State', status.state],
    ['Rate', `${formatRate(status.rowsPerSecond)} rows/s`],
    ['Lag', status.lagMs === null ? '-' : formatDuration(status.lagMs)],
    ['Position', status.activity?.position ?? '-'],
    ['Source log kept', retained === undefined ? '-' : formatBytes(retained)],
    [
      'Log',
      `${plural(retention.files, encrypted ? 'encrypted file' : 'file')}, ${formatBytes(retention.bytes)}, ${plural(changes, 'change')} in ${plural(uows, 'UOW')}`,
    ],
    ...(retention.archive ? [['Archive', describeArchive(retention.archive)]] : []),
  ]);
  const rows = tables.map((counts) => [
    counts.table,
    ...[counts.inserts, counts.updates, counts.deletes, counts.truncates].map(formatCount),
  ]);
  return [
    facts,
    table([['TABLE', 'INSERTS', 'UPDATES', 'DELETES', 'TRUNCATES'], ...rows]),
    ...describeHolders(retention),
  ].join('\n\n');
}
