import { isDeepStrictEqual } from 'node:util';
import type { Check } from '@/server/checks';
import { toProblem } from '@/server/errors';

export interface Change {
  /** `keep` is for what the config lacks, and only pruning would remove. */
  action: 'create' | 'update' | 'remove' | 'keep';
  kind: 'connection' | 'group' | 'registration' | 'extraction' | 'publisher' | 'workflow' | 'alerts';
  name: string;
  detail?: string;
}

export interface SubjectCheck extends Check {
  /** Such as `group shop`. */
  subject: string;
}

/** What applying a config would do, and whether the sources and targets are ready for it. It holds no secret. */
export interface Plan {
  changes: Change[];
  checks: SubjectCheck[];
}

/** The plan for a section that stores itself, once all else is applied. */
export interface SectionPlan extends Plan {
  apply(): Promise<void>;
}

export function hasFailed(checks: Check[]): boolean {
  return checks.some(({ result }) => result === 'failed');
}

/** Nothing if the two are equal. An update names the keys that differ, and never their values. */
export function changeBetween(kind: Change['kind'], name: string, before: object | undefined, after: object): Change[] {
  if (!before) return [{ action: 'create', kind, name }];
  const [old, wanted] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const keys = [...new Set([...old.keys(), ...wanted.keys()])].filter(
    (key) => !isDeepStrictEqual(old.get(key), wanted.get(key)),
  );
  return keys.length > 0 ? [{ action: 'update', kind, name, detail: keys.join(', ') }] : [];
}

/** A server that cannot be checked fails a check. A bad config is the caller's error. */
export function failedCheck(error: unknown, name = 'connection'): Check {
  const { code, message, fix } = toProblem(error);
  if (code === 'bad-config') throw error;
  return { name, result: 'failed', message, fix };
}
