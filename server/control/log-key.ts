import { lockKey, newLogKey } from '@/server/log/encryption';
import { findLogEnd } from '@/server/log/reader';
import { requireGroup, sealLogKey, type StoredLogKey, storedLogKey } from './groups';
import { metadata } from './metadata';
import { whileStopped } from './workers/adoption';
import { workersOf } from './workers/identity';

/** Encrypts a group's log from now on, or changes its password. Without one, an encrypted log stays as it is. */
export async function encryptLog(groupName: string, password: string | undefined): Promise<void> {
  const { row, folder } = await requireGroup(groupName);
  const stored = storedLogKey(row);
  if (stored) {
    const wanted = { key: stored.key, password: password ?? stored.password };
    if (wanted.password !== stored.password || !folder.readLockedKey()) await storeLogKey(groupName, wanted);
  } else if (password !== undefined) {
    // No file may be opened in clear after the first encrypted one, nor be met by a reader that lacks the key.
    await whileStopped(groupName, await workersOf(groupName), async () => {
      await storeLogKey(groupName, { key: newLogKey((await findLogEnd(folder, 'open')).number + 1), password });
    });
  }
}

/** The folder gets the key under its password, so that the files can be read again if the metadata is lost. */
export async function storeLogKey(groupName: string, stored: StoredLogKey): Promise<void> {
  const { folder } = await requireGroup(groupName);
  await folder.writeLockedKey(await lockKey(stored.key, stored.password));
  await (
    await metadata()
  ).group.update({
    where: { name: groupName },
    data: { sealedLogKey: sealLogKey(stored), revision: { increment: 1 } },
  });
}
