import { tokenThrough } from '@/server/changes/token';
import type { Actor } from '@/server/control/actor';
import { requireWorker, type WorkerId } from '@/server/control/workers/identity';
import { ensureWorker } from '@/server/control/workers/lease';
import { markLog, markTokens } from '@/server/control/workflows/marks';
import { TailraceError } from '@/server/errors';
import { differencesIn } from '@/server/schemas/verification';
import type { StepKind, StepRun } from '@/server/schemas/workflow';
import { catchUpLogger, stoppedByPerson } from './catch-up';
import { runAnywhere, untilFree } from './run-anywhere';

export interface StepContext {
  actor: Actor;
  stop: AbortSignal;
  /** The groups whose Loggers this run has caught up, so that its extractions all end at the same point. */
  caughtUp: Set<string>;
}

/** One attempt at a step. It adds its counts and tokens to `step` as it goes, and may return early on `stop`. */
type StepRunner = (step: StepRun, context: StepContext) => Promise<void>;

export const stepRunners: Record<StepKind, StepRunner> = {
  logger: cycleLogger,
  extraction: (step, context) => deliver('extraction', step, context),
  publisher: (step, context) => deliver('publisher', step, context),
  verify,
};

async function cycleLogger(step: StepRun, context: StepContext): Promise<void> {
  await requireWorker(step.name, 'logger');
  const since = await markLog(step.name);
  try {
    await catchUp(step.name, context);
  } finally {
    const { rows, ...tokens } = await since();
    step.rows += rows;
    noteTokens(step, tokens);
  }
}

async function deliver(kind: 'extraction' | 'publisher', step: StepRun, context: StepContext): Promise<void> {
  const { actor, stop, caughtUp } = context;
  const worker = await requireWorker(step.name, kind);
  if (!caughtUp.has(worker.group)) await catchUp(worker.group, context);
  // Another workflow may be running it, or the lease of a host that has died may have a moment left.
  if (worker.mode === 'batch') await untilFree(worker, stop);
  const since = await markTokens(step.name);
  try {
    await toItsEnd(worker, stop, () => {
      let counted = 0;
      return runAnywhere(actor, worker, {
        stop,
        onActivity({ rows }) {
          // A process that was started again counts from 0.
          step.rows += rows >= counted ? rows - counted : rows;
          counted = rows;
        },
        onRetry: () => (counted = 0),
      });
    });
  } finally {
    noteTokens(step, await since());
  }
}

async function verify(step: StepRun, { actor, stop }: StepContext): Promise<void> {
  const { beginVerify } = await import('@/server/control/verify/verify');
  const job = await beginVerify(actor, step.name, { tables: [], repair: false });
  const { tables, position } = await job.run({ signal: stop });
  step.rows = tables.reduce((sum, { rows }) => sum + rows, 0);
  if (position) step.lastToken = tokenThrough(position);
  const [first, ...others] = tables.filter((table) => differencesIn(table) > 0);
  if (!first) return;
  throw new TailraceError(
    'differs',
    `The target of ${step.name} differs from its source in ${first.table}${others.length > 0 ? ` and ${others.length} more` : ''}.`,
    `See the rows on its Verify page, and mend them with \`tailrace verify ${step.name} --repair\`.`,
  );
}

async function catchUp(group: string, { actor, stop, caughtUp }: StepContext): Promise<void> {
  await toItsEnd({ kind: 'logger', name: group }, stop, () => catchUpLogger(actor, group, stop));
  caughtUp.add(group);
}

/** A worker that a person or a config change stops returns as if it had finished, so it is then run again. */
async function toItsEnd(worker: WorkerId, stop: AbortSignal, run: () => Promise<unknown>): Promise<void> {
  for (let starts: number | undefined; !stop.aborted;) {
    const row = await ensureWorker(worker);
    if (row.starts === starts) return;
    if (row.paused) throw stoppedByPerson(worker);
    starts = row.starts;
    await run();
  }
}

function noteTokens(step: StepRun, { firstToken, lastToken }: Pick<StepRun, 'firstToken' | 'lastToken'>): void {
  step.firstToken ??= firstToken;
  step.lastToken = lastToken ?? step.lastToken;
}
