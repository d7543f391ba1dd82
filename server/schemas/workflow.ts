import * as z from 'zod';
import type { WorkerKind } from './activity';
import { list, name, notNegative } from './common';

/** A step is written `KIND: NAME`. `workers/scheduler-steps.ts` says how each kind runs. */
export const STEP_KINDS = {
  logger: { title: 'Logger cycle', names: 'group', batchOnly: false },
  extraction: { title: 'Extraction', names: 'extraction', batchOnly: true },
  publisher: { title: 'Publisher', names: 'publisher', batchOnly: true },
  verify: { title: 'Verify', names: 'extraction', batchOnly: false },
} as const;
export type StepKind = keyof typeof STEP_KINDS;
export const stepKinds = Object.keys(STEP_KINDS) as StepKind[];

export interface Step {
  kind: StepKind;
  name: string;
}

export function workerOfStep({ kind, name }: Step): { kind: WorkerKind; name: string } {
  const { names } = STEP_KINDS[kind];
  return { kind: names === 'group' ? 'logger' : names, name };
}

const MAX_STEPS = 200;

const upTo = (most: number) => notNegative.pipe(z.int().max(most));

const step = z
  .strictObject(Object.fromEntries(stepKinds.map((kind) => [kind, name.optional()])), {
    error: ({ code }) => (code === 'invalid_type' ? 'A step is written as in "extraction: NAME"' : undefined),
  })
  .refine((keys) => Object.keys(keys).length === 1, `A step has one of the keys ${stepKinds.join(', ')}`);

/** A zone of the IANA database, in its usual spelling. */
function knownZone(text: string): string | undefined {
  try {
    return new Intl.DateTimeFormat('en', { timeZone: text }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

export const timeZone = z
  .string()
  .trim()
  // Abbreviations mislead: BST would be read as Bangladesh's time, and EST never has summer time.
  .refine(
    (text) => /\/|^(UTC|GMT)$/i.test(text) && knownZone(text),
    'A time zone is UTC, or a name such as Europe/Berlin or America/New_York',
  );

export const workflowConfig = z.strictObject({
  steps: list(step).refine(
    (steps) => steps.length > 0 && steps.length <= MAX_STEPS,
    `A workflow has 1 to ${MAX_STEPS} steps`,
  ),
  schedule: z.string().trim().max(200).nullish().describe('A cron expression. Without one, it runs only by hand'),
  timeZone: timeZone.default('UTC'),
  retries: upTo(100).default(2).describe('How often a step is tried again after a passing fault'),
  retryDelaySeconds: upTo(86_400).default(30),
});
export type WorkflowConfig = z.output<typeof workflowConfig>;

export function stepsOf({ steps }: Pick<WorkflowConfig, 'steps'>): Step[] {
  return steps.flatMap((keys) => Object.entries(keys).map(([kind, name]) => ({ kind: kind as StepKind, name: name! })));
}

export type RunState = 'queued' | 'running' | 'succeeded' | 'failed' | 'cancelled';
/** `catch-up` is the one run that stands for every scheduled run that was missed. */
export type RunTrigger = 'hand' | 'schedule' | 'catch-up';

export interface StepRun extends Step {
  state: 'pending' | 'running' | 'retrying' | 'succeeded' | 'failed' | 'cancelled';
  attempts: number;
  startedAt?: string;
  endedAt?: string;
  /** Changes logged, changes and loaded rows delivered, or rows compared. */
  rows: number;
  /** The sequence token that the step went on from, and the one that it reached. */
  firstToken?: string;
  lastToken?: string;
  /** Of the last attempt that failed. */
  error?: { code: string; message: string; fix?: string };
}
