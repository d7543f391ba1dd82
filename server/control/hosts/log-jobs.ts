import { rm, writeFile } from 'node:fs/promises';
import type { LockedKey } from '@/server/log/encryption';
import { FILE_MODE } from '@/server/log/folder';
import { recover } from '@/server/log/recovery';
import { skipTo } from '@/server/log/special-start';
import { logJob } from './logs';

/** Fences out every Logger, and returns the seal of the log's last file. The caller holds the Logger's lease. */
export const fenceLog = logJob('fence', (folder) =>
  folder.takeEpoch().then((requireEpoch) => recover(folder, requireEpoch)),
);

export const askForSwitch = logJob('switch', (folder, number: number) =>
  writeFile(folder.pathOf(number, 'switch'), '', { mode: FILE_MODE }),
);

export const skipLogTo = logJob('skip', skipTo);

export const readLockedKey = logJob('read-key', async (folder) => folder.readLockedKey());

export const writeLockedKey = logJob('write-key', (folder, key: LockedKey) => folder.writeLockedKey(key));

export const deleteLogFolder = logJob('delete', (folder) => rm(folder.path, { recursive: true, force: true }));
