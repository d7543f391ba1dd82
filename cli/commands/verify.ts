import type { Command } from 'commander';
import { parseSeconds, parseWholeNumber } from '@/cli/arguments';
import { print, say, table } from '@/cli/output';
import { Progress } from '@/cli/progress';
import { stopSignal } from '@/cli/signals';
import { formatCount } from '@/components/format';
import { describeProgress, describeSample, summarize } from '@/components/verify/wording';
import { localActor } from '@/server/control/actor';
import type { RunOnce } from '@/server/control/verify/cutover';
import type { Job } from '@/server/control/verify/jobs';
import { type Cutover, cutoverRequest, DIFFERENCES, type Outcome, unmended } from '@/server/schemas/verification';

const THROTTLE = [
  '--rows-per-second <n>',
  'read at most this many rows a second from each database',
  parseWholeNumber,
] as const;

interface VerifyOptions {
  repair?: boolean;
  cancel?: boolean;
  rowsPerSecond?: number;
}

interface CutoverOptions {
  reverse?: boolean;
  quiet?: number;
  timeout?: number;
  rowsPerSecond?: number;
}

export function addVerifyCommands(program: Command): void {
  program
    .command('verify <name> [tables...]')
    .description("Compare an extraction's target with its source, while both are in use")
    .option('--repair', 'mend the rows that differ')
    .option(...THROTTLE)
    .option('--cancel', 'cancel the verification or cutover that is running')
    .action(async (name: string, tables: string[], options: VerifyOptions, command: Command) => {
      const { repair = false, cancel, rowsPerSecond } = options;
      if (cancel) return (await import('@/server/control/verify/jobs')).cancelJob(localActor(), name);
      const { beginVerify } = await import('@/server/control/verify/verify');
      const outcome = await follow(await beginVerify(localActor(), name, { tables, repair, rowsPerSecond }), command);
      if (unmended(outcome) > 0 && !repair) say(`Mend them with \`tailrace verify ${name} --repair\`.`);
    });

  program
    .command('cutover <name>')
    .description('End a migration: drain, confirm that writes have stopped, verify and advance sequences')
    .option('--reverse', "carry the target's later changes back to the source, for falling back")
    .option('--quiet <seconds>', 'how long the source must go without a write (default: 5)', parseSeconds)
    .option('--timeout <seconds>', 'how long the target may take to catch up (default: 600)', parseSeconds)
    .option(...THROTTLE)
    .action(async (name: string, { quiet, timeout, ...options }: CutoverOptions, command: Command) => {
      if (timeout === 0) command.error('error: --timeout must be more than 0');
      const request = cutoverRequest.parse({ ...options, quietSeconds: quiet, timeoutSeconds: timeout });
      const { beginCutover } = await import('@/server/control/verify/cutover');
      const { runAnywhere } = await import('@/workers/run-anywhere');
      const runOnce: RunOnce = (worker, stop) => runAnywhere(localActor(), worker, { stop, onRetry() {} });
      const { cutover } = await follow(await beginCutover(localActor(), name, request, runOnce), command);
      if (!cutover) return say(`${name} is not cut over. Run \`tailrace verify ${name} --repair\`, then try again.`);
      say(`${name} is cut over and stopped. Applications may now write to its target.`);
      if (cutover.reverse) say(`${cutover.reverse} carries their changes back, under \`tailrace start\`.`);
    });
}

async function follow(job: Job, command: Command): Promise<Outcome> {
  const progress = new Progress();
  const outcome = await job
    .run({
      signal: stopSignal(),
      onProgress(latest) {
        const { text, share } = describeProgress(latest);
        if (latest.waitingFor) progress.waitingFor(latest.waitingFor);
        else progress.draw(text, share);
      },
    })
    .finally(() => progress.stop());
  await print(command, outcome, () => describeOutcome(outcome));
  say(summarize(outcome));
  if (unmended(outcome) > 0) process.exitCode = 1;
  return outcome;
}

function describeOutcome({ tables, cutover }: Outcome): string {
  const counts = [
    'rows',
    ...DIFFERENCES,
    ...(tables.some(({ repaired }) => repaired > 0) ? (['repaired'] as const) : []),
  ] as const;
  const rows = tables.map((found) => [found.table, ...counts.map((count) => formatCount(found[count]))]);
  const remarks = tables.flatMap(({ table: name, samples = [], note }) =>
    [...samples.map(describeSample), ...(note ? [note] : [])].map((line) => `${name}: ${line}`),
  );
  const head = ['TABLE', ...counts.map((count) => count.toUpperCase())];
  return [table([head, ...rows]), remarks.join('\n'), ...(cutover ? describeCutover(cutover) : [])]
    .filter(Boolean)
    .join('\n\n');
}

function describeCutover({ counters, notCarried }: Cutover): string[] {
  const list = (head: string[], rows: string[][]) => (rows.length > 0 ? table([head, ...rows]) : '');
  return [
    list(
      ['SEQUENCE', 'NEXT VALUE'],
      counters.map(({ name, next }) => [name, next]),
    ),
    list(
      ['NOT CARRIED', 'NAME'],
      notCarried.map(({ kind, name }) => [kind, name]),
    ),
  ];
}
