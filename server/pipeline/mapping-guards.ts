import type { Notice } from '@/server/changes/notice';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { exposedColumn, keptPast } from '@/server/mapping/fingerprint';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import type { TargetSpec } from '@/server/targets/target';
import type { ExtractedTable } from './specs';

/* `fingerprint` is that of the mapping under which the target got its rows. */

export function requireStillHidden(table: ExtractedTable, fingerprint: string | undefined): void {
  const column = exposedColumn(table, fingerprint);
  if (column === undefined) return;
  throw new TailraceError(
    'shape-mismatch',
    `A column of ${qualifiedName(table.shape)} that the mapping hides was renamed to ${column}, and another has its old name.`,
    listIt(column),
  );
}

/** A map knows MySQL's columns only by name, so a rename would expose one that it leaves out or masks. */
export function requireHiddenAfter(table: string, { columns }: Notice, map: ExtractedTable['map']): void {
  const settings = Object.entries(map.transform?.columns ?? {});
  const hidden = settings.flatMap(([name, { drop, mask = 'none' }]) => (drop || mask !== 'none' ? name : []));
  const decided = [...map.drop, ...settings.flatMap(([name, { drop, mask }]) => (drop || mask ? name : []))];
  const isIn = (names: string[], name: string) => names.some((other) => other.toLowerCase() === name.toLowerCase());
  for (const [from, to] of columns) {
    if (to === null || isIn(decided, to)) continue;
    if (isIn(map.drop, from)) {
      const message = `The extraction map of ${table} leaves out ${from}, which the source has renamed to ${to}.`;
      throw new TailraceError(
        'shape-mismatch',
        message,
        `Put ${to} in the map's \`drop\`, and run \`tailrace apply\`.`,
      );
    }
    if (isIn(hidden, from)) {
      const message = `The mapping of ${table} hides ${from}, which the source has renamed to ${to}.`;
      throw new TailraceError('shape-mismatch', message, listIt(to));
    }
  }
}

const listIt = (column: string) =>
  `List ${column} in the mapping: with a mask, with \`drop: true\`, or with \`mask: none\`.`;

/** Before a load that replaces the target's rows, and that nobody asked for. */
export function requireNoPastLost(table: ExtractedTable, fingerprint: string | undefined, target: TargetSpec): void {
  if (!keptPast(fingerprint) || !isSqlTarget(connectionKind(target.url))) return;
  const name = qualifiedName(table.shape);
  throw new TailraceError(
    'target-not-empty',
    `${name} must be loaded again, which would discard the history or the deleted rows that its target table keeps.`,
    `To keep that table, give the mapping another \`targetName\`. To discard its rows, run \`tailrace extract reload ${target.application} ${name}\`.`,
  );
}
