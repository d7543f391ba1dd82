import { truncate } from 'node:fs/promises';
import { LogFileReader } from './file-reader';
import { type LogFolder, numbersIn } from './folder';
import { damaged, type LogFileEntry, missingFile } from './format';
import { Tally } from './tally';

/** Works out a file's CDCT entry from its intact frames, up to the last boundary among them. */
export async function scanFile(folder: LogFolder, number: number): Promise<LogFileEntry> {
  const reader = await LogFileReader.open(folder, number);
  try {
    const { size } = await reader.file.stat();
    // A killed writer's last frames may be in memory only, and a seal must not vouch for those.
    await reader.file.sync();
    const tally = new Tally();
    tally.startFile(reader.header, reader.offset);
    for (let block; (block = await reader.read(size));) tally.placed(tally.add(block), reader.offset);
    return tally.entry();
  } finally {
    await reader.close();
  }
}

/** Seals every file that a dead writer left open, and returns the last file's seal. `requireEpoch` is `takeEpoch`'s. */
export async function recover(folder: LogFolder, requireEpoch: () => void): Promise<LogFileEntry | undefined> {
  const names = await folder.names();
  // Only now is it certain that none of these is a successor's open file, which a seal would cut short.
  requireEpoch();
  const [numbers, sealed] = [numbersIn(names, 'log'), new Set(numbersIn(names, 'seal'))];
  for (const number of numbers) {
    if (sealed.has(number)) continue;
    const mark = folder.readMark(number);
    const entry = await scanFile(folder, number);
    const path = folder.pathOf(number);
    // A torn tail was never fsynced. Anything before the mark was.
    if (entry.bytes < mark)
      throw damaged(path, `it fails its checks after byte ${entry.bytes}, of ${mark} that were written`);
    const last = number === numbers.at(-1);
    if ((await folder.seal({ ...entry, closedAtMs: Date.now() })) && last) await truncate(path, entry.bytes);
  }
  // A seal outlives a lost file, so that its number is never used for other changes.
  const last = Math.max(numbers.at(-1) ?? 0, [...sealed].at(-1) ?? 0);
  if (folder.readMark(last + 1) > 0) throw missingFile(folder.pathOf(last + 1));
  return last > 0 ? folder.readSeal(last) : undefined;
}
