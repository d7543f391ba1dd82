import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import type { TargetSpec } from '../target';
import type { SqlConnection, TargetTable } from './dialect';

interface Entry {
  shape: TableShape;
  name: TableName;
  table: TargetTable | undefined;
  loaded: boolean;
}

interface Context {
  sameDatabase: boolean;
  /** Source tables whose target rows this application wrote. */
  ours: Set<string>;
  overwrite: boolean;
}

const PASSED = {
  'target-names': 'Each source table has a target table of its own.',
  'target-privileges': 'The user may write to every existing target table.',
  'target-replica-role': 'Foreign keys and triggers will not act on changes that the source has already checked.',
  'target-shape': 'Every existing target table can hold its source table exactly.',
  'target-empty': 'The initial load overwrites nothing.',
};

export function notEmpty(table: TableName) {
  return {
    message: `The target table ${qualifiedName(table)} has rows that this extraction did not write.`,
    fix: 'Empty it, set `overwrite: true` to have its rows replaced, or set `initialLoad: false` if it already matches the source.',
  };
}

export function foreignTokens({ application }: TargetSpec) {
  return {
    message: `The target holds the restart tokens of another extraction that is also named ${application}.`,
    fix: 'Choose another name, or set `overwrite: true` to take over from it.',
  };
}

export async function checkTargetTables(
  connection: SqlConnection,
  entries: Entry[],
  context: Context,
): Promise<Check[]> {
  const faults: Check[] = [];
  const sources = new Set(entries.map(({ shape }) => qualifiedName(shape)));
  const taken = new Map<string, string>();
  for (const { shape, name, table, loaded } of entries) {
    const [source, target] = [qualifiedName(shape), qualifiedName(name)];
    const clash = (message: string, fix: string) =>
      faults.push({ name: 'target-names', result: 'failed', message, fix });
    if (context.sameDatabase && sources.has(target)) {
      clash(
        `${source} would be written into ${target}, which is itself a source table.`,
        'Use another database as the target, or set `targetSchema`.',
      );
      continue;
    }
    if (taken.has(target)) {
      clash(
        `${taken.get(target)} and ${source} would both be written into ${target}.`,
        'Give them separate extractions, each with its own `targetSchema`.',
      );
    }
    taken.set(target, source);
    if (!table) continue;

    faults.push(...table.faults);
    const misfit = table.misfit(shape);
    if (misfit) {
      // A table that is streaming may still have rows of its old shape to take.
      const result = loaded ? 'failed' : 'warning';
      faults.push({
        name: 'target-shape',
        result,
        message: `The target table for ${source} does not fit: ${misfit.message}`,
        fix: misfit.fix,
      });
    }
    const mayReplace = context.overwrite || context.ours.has(source);
    if (loaded && !mayReplace && table.faults.length === 0 && (await table.hasRows(connection))) {
      faults.push({ name: 'target-empty', result: 'failed', ...notEmpty(table) });
    }
  }
  return summarize(PASSED, faults);
}
