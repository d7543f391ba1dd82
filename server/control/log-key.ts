import { lockKey, newLogKey } from '@/server/log/encryption';
import { requireGroup, sealLogKey, type StoredLogKey, storedLogKey } from './groups';
import { writeLockedKey } from './hosts/log-jobs';
import { isLogHere, logOf } from './hosts/logs';
import { metadata } from './metadata';
import { whileStopped } from './workers/adoption';
import { workersOf } from './workers/identity';

/** Encrypts a group's log from now on, or changes its password. Without one, an encrypted log stays as it is. */
export async function encryptLog(groupName: string, password: string | undefined): Promise<void> {
  const { row, folder } = await requireGroup(groupName);
  const stored = storedLogKey(row);
  if (stored) {
    const wanted = { key: stored.key, password: password ?? stored.password };
    const lacksCopy = isLogHere(row) && !folder.readLockedKey();
    if (wanted.password !== stored.password || lacksCopy) await storeLogKey(groupName, wanted);
  } else if (password !== undefined) {
    // No file may be opened in clear after the first encrypted one, nor be met by a reader that lacks the key.
    await whileStopped(groupName, await workersOf(groupName), async () => {
      const log = await logOf(await requireGroup(groupName));
      await storeLogKey(groupName, { key: newLogKey((await log.newest('open')) + 1), password });
    });
  }
}

/** The folder gets the key under its password, so that the files can be read again if the metadata is lost. */
export async function storeLogKey(groupName: string, stored: StoredLogKey): Promise<void> {
  await writeLockedKey(await requireGroup(groupName), await lockKey(stored.key, stored.password));
  await (
    await metadata()
  ).group.update({
    where: { name: groupName },
    data: { sealedLogKey: sealLogKey(stored), revision: { increment: 1 } },
  });
}
