import { existsSync, realpathSync } from 'node:fs';
import { type Actor, authorize } from '@/server/control/actor';
import { homeFolder, packageRoot } from '@/server/control/home';
import { logRoot } from '@/server/control/hosts/this-host';
import { metadata } from '@/server/control/metadata';
import { openSecret } from '@/server/control/secrets';
import { TailraceError } from '@/server/errors';
import type { AllowedFolders } from '@/server/schemas/access';
import { destinationOf, isWithin, type NamedPath, pathsNamedBy } from './named-paths';
import { readSetting, writeSetting } from './settings';

const SETTING = 'allowed folders';

async function readFolders(): Promise<AllowedFolders> {
  return (await readSetting<AllowedFolders>(SETTING)) ?? { targets: [], certificates: [] };
}

export async function showAllowedFolders(actor: Actor): Promise<AllowedFolders> {
  authorize(actor, 'dba');
  return readFolders();
}

export async function setAllowedFolders(actor: Actor, after: AllowedFolders): Promise<void> {
  authorize(actor, 'admin');
  for (const folder of [...after.targets, ...after.certificates]) {
    if (destinationOf(folder)) continue;
    const message = `${folder} is not an absolute path that Tailrace can follow.`;
    throw new TailraceError('bad-config', message, 'Write it in full, such as /srv/exports, without ~ or "..".');
  }
  const before = await readFolders();
  for (const { name, sealedUrl } of await (await metadata()).connection.findMany({ where: { confined: true } })) {
    const lost = pathsNamedBy(openSecret(sealedUrl)).find((named) => allows(before, named) && !allows(after, named));
    if (lost) {
      const message = `The connection ${name} uses ${lost.path}.`;
      throw new TailraceError('bad-config', message, 'Change or remove that connection first.');
    }
  }
  await writeSetting(actor, SETTING, after, { before, after });
}

/** Says the same whether or not the path exists. */
export async function requireAllowed(paths: NamedPath[]): Promise<void> {
  if (paths.length === 0) return;
  const folders = await readFolders();
  const refused = paths.find((named) => !allows(folders, named));
  if (!refused) return;
  const allowed = folders[refused.list];
  const purpose = refused.list === 'targets' ? 'file targets' : 'certificates';
  throw new TailraceError(
    'forbidden',
    isOurOwn(refused)
      ? `${refused.path} holds, or is among, Tailrace's own files.`
      : `${refused.path} does not lead into a folder that is allowed for ${purpose}.`,
    allowed.length > 0
      ? `Choose a place under ${allowed.join(' or ')}, or have an Admin allow another folder in Settings.`
      : `Have an Admin allow a folder for ${purpose} in Settings.`,
  );
}

function allows(folders: AllowedFolders, named: NamedPath): boolean {
  const destination = destinationOf(named.path);
  if (!destination || isOurOwn(named)) return false;
  return folders[named.list].map(destinationOf).some((folder) => folder && isWithin(folder, destination));
}

/** A target there could replace the metadata, the log files or the program. */
function isOurOwn({ list, path }: NamedPath): boolean {
  const destination = list === 'targets' && destinationOf(path);
  if (!destination) return false;
  return [homeFolder(), packageRoot(), logRoot()]
    .filter((own) => existsSync(own))
    .map((own) => realpathSync.native(own))
    .some((own) => isWithin(own, destination) || isWithin(destination, own));
}
