import type { Checkpoint } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { fenced, type LogFolder } from './folder';
import { encodeFileHeader } from './format';
import { recover } from './recovery';
import { newHeader } from './writer';

/** Makes the log go on from a later checkpoint, with an empty file that tells readers of the hole. */
export async function skipTo(folder: LogFolder, origin: Checkpoint, checkpoint: Checkpoint): Promise<void> {
  const requireEpoch = await folder.takeEpoch();
  const last = await recover(folder, requireEpoch);
  const end = last?.end ?? origin;
  if (checkpoint.position < end.position) {
    const message = `The log already reaches position ${end.position}, and a special start cannot go back.`;
    throw new TailraceError('bad-config', message, 'Give a later token, or do a cold start.');
  }
  if (checkpoint.position === end.position) return;
  const header = { ...newHeader(folder, (last?.number ?? 0) + 1, checkpoint, {}), skippedFrom: end.position };
  if (!(await folder.createWhole(folder.pathOf(header.number), encodeFileHeader(header)))) throw fenced();
  await recover(folder, requireEpoch);
}
