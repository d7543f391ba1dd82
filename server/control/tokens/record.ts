import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, checkpointFor } from '@/server/changes/token';
import { fromJson, metadata, toJson } from '@/server/control/metadata';
import type { TokenMove } from '@/server/pipeline/reports';
import type { Directive, ExtractSpec } from '@/server/pipeline/specs';

/** Stores what a worker has committed to its target, and strikes out the directives that it has carried out. */
export async function recordTokens(
  name: string,
  { moves, hold }: { moves: TokenMove[]; hold?: Checkpoint },
  { tables }: ExtractSpec,
): Promise<void> {
  const shared = moves[0]!;
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    const row = await transaction.application.findUnique({ where: { name } });
    if (!row) return;
    const directives = fromJson<Record<string, Directive>>(row.directives);
    for (const { shape, directive } of hold ? [] : tables) {
      if (directive && directives[qualifiedName(shape)]?.number === directive.number)
        delete directives[qualifiedName(shape)];
    }
    // A directive given meanwhile must not be overwritten. The next report tries again.
    await transaction.application.updateMany({
      where: { name, lastDirective: row.lastDirective },
      data: { checkpoint: toJson(hold ?? checkpointFor(shared)), directives: toJson(directives) },
    });
    await transaction.tokenHistory.createMany({
      data: moves.map(({ table, ...move }) => ({ ...move, applicationName: name, tableName: table, at: new Date() })),
    });
  });
}
