import type { Command } from 'commander';
import { family, parseSeconds } from '@/cli/arguments';
import { print, say, table } from '@/cli/output';
import { Progress } from '@/cli/progress';
import { stopSignal } from '@/cli/signals';
import { formatDuration, formatRate, plural } from '@/components/format';
import { describeCheck } from '@/server/checks';
import { localActor } from '@/server/control/actor';
import type { WorkerStatus } from '@/server/control/status';
import { describeProblem } from '@/server/errors';
import type { WorkerKind } from '@/server/schemas/activity';
import { addStartOptions, prepareStart, type StartOptions } from './tokens';

export function addWorkerCommands(program: Command): void {
  addRun(
    family(program, 'logger').command('run <group>'),
    'logger',
    'stop at the end of the source log as it is now, and close the file',
  );
  for (const [name, kind] of [
    ['extract', 'extraction'],
    ['publish', 'publisher'],
  ] as const) {
    addRun(addStartOptions(family(program, name).command('run <name>')), kind, 'stop at the end of what is logged now');
    family(program, name)
      .command('reload <name> [tables...]')
      .description('Load tables again, replacing their rows in the target. Without tables, all of them')
      .action(async (application: string, patterns: string[], _options, command: Command) => {
        const { reloadTables } = await import('@/server/control/tokens/reload');
        const tables = await reloadTables(localActor(), application, patterns);
        say(`${application} loads ${plural(tables.length, 'table')} again, now or when it next runs.`);
        await print(command, { tables });
      });
  }

  for (const [name, action, description] of [
    ['stop', 'stopWorker', 'Stop a worker, and keep it stopped'],
    ['restart', 'restartWorker', 'Have the Listener start a worker afresh, also one that is stopped or has failed'],
  ] as const) {
    program
      .command(`${name} <name>`)
      .description(description)
      .option('--logger', "the group's Logger, where an application has the same name")
      .action(async (worker: string, { logger }: { logger?: boolean }) => {
        await (
          await import('@/server/control/workers/commands')
        )[action](localActor(), worker, logger ? 'logger' : undefined);
      });
  }

  program
    .command('wait <name>')
    .description('Wait until everything committed so far has reached the target')
    .option('--timeout <seconds>', 'fail after this long', parseSeconds)
    .action(async (name: string, { timeout = Infinity }: { timeout?: number }, command: Command) => {
      const { waitFor } = await import('@/server/control/wait');
      const progress = new Progress();
      await waitFor(localActor(), name, { timeoutMs: timeout * 1000, onActivity: progress.show }).finally(() =>
        progress.stop(),
      );
      await print(command, { name, caughtUp: true });
    });

  program
    .command('status')
    .description("Show each worker's state, rate and lag")
    .action(async (_options, command: Command) => {
      const { hasManyHosts } = await import('@/server/control/hosts/this-host');
      const workers = await (await import('@/server/control/status')).workerStatuses(localActor());
      await print(command, { workers }, () => describeWorkers(workers, hasManyHosts()));
    });
}

function addRun(command: Command, kind: WorkerKind, untilEndMeans: string): void {
  command
    .description(`Run one ${kind === 'logger' ? 'Logger' : kind} in the foreground`)
    .option('--until-end', untilEndMeans)
    .action(async (name: string, { untilEnd = false, ...options }: StartOptions & { untilEnd?: boolean }) => {
      if (!(await prepareStart(command, { kind, name }, options))) return;
      const stop = stopSignal();
      const { runInForeground } = await import('@/workers/foreground');
      const progress = new Progress();
      const startedMs = Date.now();
      let rows = 0;
      await runInForeground(localActor(), { kind, name }, untilEnd, {
        stop,
        onActivity(activity) {
          rows = activity.rows;
          progress.show(activity);
        },
        onRetry: ({ message }, delayMs) => progress.say(`${message} Trying again in ${delayMs / 1000} s.`),
      }).finally(() => progress.stop());
      const ms = Date.now() - startedMs;
      say(`${kind === 'logger' ? 'Logged' : 'Delivered'} ${plural(rows, 'row')} in ${formatDuration(ms)}.`);
      await print(command, { kind, name, rows, ms });
    });
}

function describeWorkers(workers: WorkerStatus[], manyHosts: boolean): string {
  if (workers.length === 0) return 'Nothing is set up. Start with `tailrace apply -f FILE`.';
  const rows = workers.map(({ kind, name, state, rowsPerSecond, lagMs, host }) => [
    kind,
    name,
    state,
    formatRate(rowsPerSecond),
    lagMs === null ? '-' : formatDuration(lagMs),
    ...(manyHosts ? [host ?? '-'] : []),
  ]);
  const remarks = workers.flatMap(({ kind, name, error, fix, activity, notes, decisions = [] }) =>
    [
      ...(error ? [describeProblem({ message: error, fix: fix ?? undefined })] : []),
      ...[...notes, ...decisions].map(describeProblem),
      ...(activity?.waitingFor ? [`Waiting for ${activity.waitingFor}.`] : []),
      ...(activity?.source?.expiresInMs === undefined
        ? []
        : [`The source expires log that is still needed in ${formatDuration(activity.source.expiresInMs)}.`]),
      ...(activity?.source?.warnings.map(describeCheck) ?? []),
    ].map((note) => `${kind} ${name}: ${note}`),
  );
  return [
    table([['KIND', 'NAME', 'STATE', 'ROWS/S', 'LAG', ...(manyHosts ? ['HOST'] : [])], ...rows]),
    ...remarks,
  ].join('\n\n');
}
