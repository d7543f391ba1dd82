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
    `List ${column} in the mapping: with a mask, with \`drop: true\`, or with \`mask: none\`.`,
  );
}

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
