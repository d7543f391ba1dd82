import { type Actor, hasRole } from '@/server/control/actor';
import type { ErrorCode } from '@/server/errors';

/** Errors about servers and settings. Any other may quote a key or a value. */
const ROW_FREE = new Set<string>([
  'connection-failed',
  'busy',
  'disk-full',
  'bad-config',
  'not-found',
  'forbidden',
  'login-refused',
  'prerequisite',
  'already-running',
  'fenced',
  'gap',
  'target-not-empty',
  'differs',
  'cancelled',
  'timeout',
] satisfies ErrorCode[]);

const SUMMARIES: Record<string, string> = {
  'change-refused': 'The target refused a change.',
  'shape-mismatch': "A target table cannot hold its source table's rows.",
  'damaged-log': 'A log file is damaged.',
  unsupported: 'The source sent something that Tailrace cannot read exactly.',
};

interface Described {
  code?: string | null;
  message: string;
  fix?: string | null;
}

/** The problem, with a summary in place of any text that may hold row data. */
export function withoutRowData<Problem extends Described>(problem: Problem): Problem {
  if (!problem.code || ROW_FREE.has(problem.code)) return problem;
  return {
    ...problem,
    message: SUMMARIES[problem.code] ?? 'An unexpected fault occurred.',
    fix: "The details may hold row data, so they are shown only to a DBA, in the worker's log.",
  };
}

export function problemFor<Problem extends Described>(actor: Actor, problem: Problem): Problem {
  return hasRole(actor, 'dba') ? problem : withoutRowData(problem);
}
