import { describeProblem, TailraceError } from './errors';

/** One named prerequisite of a source or a target. */
export interface Check {
  /** Stable and kebab-case, such as `wal-level`. */
  name: string;
  result: 'passed' | 'warning' | 'failed';
  message: string;
  /** The SQL or the setting that makes it pass. */
  fix?: string;
}

/** A check that passes unless `fault` is given. */
export function check(
  name: string,
  passedMessage: string,
  fault: { message: string; fix: string; warning?: boolean } | false | undefined,
): Check {
  if (!fault) return { name, result: 'passed', message: passedMessage };
  return { name, result: fault.warning ? 'warning' : 'failed', message: fault.message, fix: fault.fix };
}

/** The faults in the order of `passed`, with its message for each name that has none. */
export function summarize(passed: Record<string, string>, faults: Check[]): Check[] {
  return Object.entries(passed).flatMap(([name, message]): Check[] => {
    const found = faults.filter((fault) => fault.name === name);
    return found.length > 0 ? found : [{ name, result: 'passed', message }];
  });
}

export function describeCheck(found: Check): string {
  return `[${found.name}] ${describeProblem(found)}`;
}

export function requirePassed(checks: Check[]): void {
  const [first, ...others] = checks.filter(({ result }) => result === 'failed');
  if (!first) return;
  if (others.length === 0) throw new TailraceError('prerequisite', `[${first.name}] ${first.message}`, first.fix);
  throw new TailraceError('prerequisite', [first, ...others].map(describeCheck).join('\n\n'));
}
