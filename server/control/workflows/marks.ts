import { tokenThrough } from '@/server/changes/token';
import { fromJson, metadata } from '@/server/control/metadata';
import type { StepRun } from '@/server/schemas/workflow';

/* Each notes where something stands, and returns the function that says how far it has come since. */

type Tokens = Pick<StepRun, 'firstToken' | 'lastToken'>;

export async function markLog(groupName: string): Promise<() => Promise<Tokens & { rows: number }>> {
  const { group, logFile } = await metadata();
  const start = await logFile.findFirst({ where: { groupName }, orderBy: { number: 'desc' } });
  const { origin } = await group.findUniqueOrThrow({ where: { name: groupName } });
  const from = start?.endPosition ?? fromJson<{ position: string } | null>(origin)?.position;
  return async () => {
    const where = { groupName, number: { gte: start?.number } };
    const files = await logFile.findMany({ where, orderBy: { number: 'asc' } });
    const added = files.map(({ number, changes }) => changes - (number === start?.number ? start.changes : 0n));
    const to = files.at(-1)?.endPosition ?? from;
    return {
      rows: Number(added.reduce((sum, changes) => sum + changes, 0n)),
      firstToken: from && tokenThrough(from),
      lastToken: to && tokenThrough(to),
    };
  };
}

export async function markTokens(applicationName: string): Promise<() => Promise<Tokens>> {
  const { tokenHistory } = await metadata();
  const shared = { applicationName, tableName: null };
  const start = await tokenHistory.findFirst({ where: shared, orderBy: { id: 'desc' } });
  return async () => {
    const where = { ...shared, id: { gt: start?.id } };
    const first = await tokenHistory.findFirst({ where, orderBy: { id: 'asc' } });
    const last = await tokenHistory.findFirst({ where, orderBy: { id: 'desc' } });
    return { firstToken: first?.sequence, lastToken: last?.sequence };
  };
}
