import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import { changesNothing, compareColumns } from '@/server/targets/column-history';
import type { TargetSpec } from '@/server/targets/target';
import type { Misfit } from './fit';
import type { TargetTables } from './tables';

interface Context {
  sameDatabase: boolean;
  loads: Set<TableShape>;
  /** Source tables whose target rows this application wrote. */
  ours: Set<string>;
}

const PASSED = {
  'target-names': 'Each source table has a target table of its own.',
  'target-privileges': 'The user may write to every existing target table.',
  'target-triggers': 'Foreign keys and triggers will not act on changes that the source has already checked.',
  'target-shape': 'Every existing target table can hold its source table exactly.',
  'target-index': 'Every existing target table can find a row by its key.',
  'target-empty': 'The initial load overwrites nothing.',
};

export function notEmpty(table: TableName) {
  return {
    message: `The target table ${qualifiedName(table)} has rows that this extraction did not write.`,
    fix: 'Empty it, set `overwrite: true` to have its rows replaced, or set `initialLoad: false` if it already matches the source.',
  };
}

/** Whether one of the indexes, given by their columns, makes the shape's key unique. */
export function keyIsUnique({ key, columns }: TableShape, uniqueIndexes: string[][]): boolean {
  const names = key.map((at) => columns[at]!.name);
  return uniqueIndexes.some((index) => index.every((name) => names.includes(name)));
}

export function unindexedKey(table: TableName, createIndexSql: string): Check {
  return {
    name: 'target-index',
    result: 'warning',
    message: `${qualifiedName(table)} in the target has no index on the source's key, so each batch of updates reads all of it.`,
    fix: `${createIndexSql};`,
  };
}

export function foreignTokens({ application }: TargetSpec) {
  return {
    message: `The target holds the restart tokens of another extraction that is also named ${application}.`,
    fix: 'Choose another name, or set `overwrite: true` to take over from it.',
  };
}

export async function checkTargetTables(
  tables: TargetTables,
  shapes: TableShape[],
  context: Context,
): Promise<Check[]> {
  const faults: Check[] = [];
  const sources = new Set(shapes.map(qualifiedName));
  const taken = new Map<string, string>();
  for (const shape of shapes) {
    const [table, loaded] = [tables.get(shape), context.loads.has(shape)];
    const [source, target] = [qualifiedName(shape), qualifiedName(table ?? tables.nameOf(shape))];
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

    const own = table.faults(shape);
    faults.push(...own);
    const misfit = tables.misfit(shape);
    if (misfit) faults.push(misfitCheck(tables, shape, misfit, loaded));
    const mayReplace = tables.spec.overwrite || context.ours.has(source);
    const usable = own.every(({ result }) => result !== 'failed');
    if (loaded && !mayReplace && usable && (await table.hasRows(tables.server.connection))) {
      faults.push({ name: 'target-empty', result: 'failed', ...notEmpty(table) });
    }
  }
  return summarize(PASSED, faults);
}

/** A table that is streaming may still have rows of its old shape to take, so for it this is only a warning. */
function misfitCheck(tables: TargetTables, shape: TableShape, misfit: Misfit, loaded: boolean): Check {
  const [source, { application }] = [qualifiedName(shape), tables.spec];
  const delivered = tables.deliveredColumns(source);
  const isBehind = !loaded && delivered.length > 0 && !changesNothing(compareColumns(delivered, shape.columns));
  return {
    name: 'target-shape',
    result: loaded ? 'failed' : 'warning',
    message: `The target table for ${source} does not fit${isBehind ? ' yet' : ''}: ${misfit.message}`,
    fix: isBehind
      ? `${application} alters it on reaching the change, unless that needs approval: \`tailrace schema-changes list ${application}\`.`
      : misfit.fix,
  };
}
