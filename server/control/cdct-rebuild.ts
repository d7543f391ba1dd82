import { existsSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { Archiving } from '@/server/log/archiving';
import { numbersIn } from '@/server/log/files';
import type { LogFolder } from '@/server/log/folder';
import type { LogFileEntry } from '@/server/log/format';
import { scanFile } from '@/server/log/recovery';
import { rowOf } from './cdct';
import { logJob } from './hosts/logs';
import { metadata } from './metadata';
import { inChunks } from './registrations';

type Row = ReturnType<typeof rowOf>;

export async function replaceCdct(groupName: string, rows: Row[]): Promise<void> {
  const { logFile } = await metadata();
  await logFile.deleteMany({ where: { groupName } });
  // In pieces, so that workers' reports get in between. A Logger may have entered a newer file meanwhile.
  for (const data of inChunks(rows)) {
    const entered = { groupName, number: { in: data.map(({ number }) => number) } };
    await (await metadata()).$transaction([logFile.deleteMany({ where: entered }), logFile.createMany({ data })]);
  }
}

/** From the log's folder and archive alone. A lost or damaged seal is written again. Returns how many files there are. */
export const rebuildFromFolder = logJob('rebuild', async (folder, groupName: string) => {
  for (const number of await folder.list('seal')) await removeIfDamaged(folder, number);
  if (folder.archive) await new Archiving(folder).restoreSeals();
  const names = await folder.names();
  const numbers = numbersIn(names, 'log', 'archived');
  const rows: Row[] = [];
  for (const number of numbers)
    rows.push(rowOf(groupName, folder.readSeal(number) ?? (await reseal(folder, number, number === numbers.at(-1)))));
  await replaceCdct(groupName, rows);

  const [archived, onDisk] = [new Set(numbersIn(names, 'archived')), new Set(numbersIn(names, 'log'))];
  const lastBefore = (test: (number: number) => boolean) => (numbers.find(test) ?? (numbers.at(-1) ?? 0) + 1) - 1;
  const data = {
    archivedThrough: archived.size > 0 ? lastBefore((number) => !archived.has(number)) : 0,
    offloadedThrough: archived.size > 0 ? lastBefore((number) => onDisk.has(number)) : 0,
  };
  await (await metadata()).group.update({ where: { name: groupName }, data });
  return rows.length;
});

async function removeIfDamaged(folder: LogFolder, number: number): Promise<void> {
  try {
    folder.readSeal(number);
  } catch {
    await rm(folder.pathOf(number, 'seal'));
  }
}

async function reseal(folder: LogFolder, number: number, last: boolean): Promise<LogFileEntry> {
  const entry = await scanFile(folder, number);
  if (last && existsSync(folder.pathOf(number, 'mark'))) return entry;
  const closed = { ...entry, closedAtMs: Math.round((await stat(folder.pathOf(number))).mtimeMs) };
  await folder.seal(closed);
  return closed;
}
