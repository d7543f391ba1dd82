import type { LogFileEntry } from '@/server/log/format';
import { requireGroup } from './groups';
import { logOf } from './hosts/logs';
import { metadata, toJson } from './metadata';

export function rowOf(groupName: string, entry: LogFileEntry) {
  const date = (ms: number | undefined) => (ms === undefined ? null : new Date(ms));
  const { number, bytes, changes, uows, start, end } = entry;
  return {
    groupName,
    number,
    bytes,
    changes,
    uows,
    startPosition: start.position,
    endPosition: end.position,
    endRestart: end.restart,
    firstCommitAt: date(entry.firstCommitMs),
    lastCommitAt: date(entry.lastCommitMs),
    openedAt: new Date(entry.openedAtMs),
    closedAt: date(entry.closedAtMs),
    tables: toJson(entry.tables),
  };
}

export async function storeLogFile(groupName: string, entry: LogFileEntry): Promise<void> {
  const row = rowOf(groupName, entry);
  await (
    await metadata()
  ).logFile.upsert({ where: { groupName_number: { groupName, number: entry.number } }, create: row, update: row });
}

/** Enters the sealed files that the CDCT lacks or has as open, which a crash leaves behind. */
export async function updateCdct(groupName: string): Promise<void> {
  const log = await logOf(await requireGroup(groupName));
  const { logFile } = await metadata();
  const sealed = await log.list('seal');
  const where = { groupName, closedAt: { not: null } };
  if ((await logFile.count({ where })) === sealed.length) return;
  const entered = new Set((await logFile.findMany({ where, select: { number: true } })).map(({ number }) => number));
  for (const number of sealed) {
    const entry = !entered.has(number) && (await log.readSeal(number));
    if (entry) await storeLogFile(groupName, entry);
  }
}
