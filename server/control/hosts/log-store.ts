import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { rebuildFromFolder } from '@/server/control/cdct-rebuild';
import { type OpenedGroup, requireGroup, storedLogKey } from '@/server/control/groups';
import { metadata } from '@/server/control/metadata';
import { whileStopped } from '@/server/control/workers/adoption';
import { TailraceError } from '@/server/errors';
import { Archiving } from '@/server/log/archiving';
import { lockKey } from '@/server/log/encryption';
import { isLogHere } from './logs';
import { hasManyHosts, hostName, logStoreId } from './this-host';

/** Makes this host's folder the place of a log that has none yet. Returns the group as it is then. */
export async function settleLog(groupName: string): Promise<OpenedGroup> {
  const group = await requireGroup(groupName);
  if (!hasManyHosts() || group.row.logStore !== null) return group;
  await requireWholeLog(group);
  await keepLockedKey(group);
  const where = { name: groupName, captureId: group.row.captureId, logStore: null };
  await (await metadata()).group.updateMany({ where, data: { logStore: logStoreId(), revision: { increment: 1 } } });
  return requireGroup(groupName);
}

/** A Logger must not go on from a folder that is empty, or an old copy. */
export async function requireWholeLog({ row, folder }: OpenedGroup, fix?: string): Promise<void> {
  const { _max } = await (
    await metadata()
  ).logFile.aggregate({ where: { groupName: row.name }, _max: { number: true } });
  const last = _max.number && folder.extentOf(_max.number);
  if (!last || last.present || last.sealed) return;
  throw new TailraceError(
    'gap',
    `The log of ${row.name} reaches file ${_max.number}, which ${folder.path} on ${hostName()} lacks.`,
    fix ??
      `Mount or restore that folder. If the files are lost, run \`tailrace logger take-over ${row.name} --partial\`.`,
  );
}

async function keepLockedKey({ row, folder }: OpenedGroup): Promise<void> {
  const stored = storedLogKey(row);
  if (stored && !folder.readLockedKey()) await folder.writeLockedKey(await lockKey(stored.key, stored.password));
}

/**
 * Makes this host the keeper of a group's log, from the files in its folder and in the archive. With `partial` these
 * may end early: the Logger then reads the rest from its source again, or stops with a gap. Returns how many there are.
 */
export async function takeOverLog(actor: Actor, groupName: string, partial: boolean): Promise<number> {
  authorize(actor, 'dba');
  const before = await requireGroup(groupName);
  const files = await whileStopped(groupName, [{ kind: 'logger', name: groupName }], async () => {
    const group = await requireGroup(groupName);
    if (group.folder.archive) await new Archiving(group.folder).restoreSeals();
    const fix = `Stop the Logger, and copy its folder ${group.row.captureId} there. If it is lost, add --partial.`;
    if (!partial) await requireWholeLog(group, fix);
    await keepLockedKey(group);
    if (hasManyHosts())
      await (await metadata()).group.update({ where: { name: groupName }, data: { logStore: logStoreId() } });
    return rebuildFromFolder(await requireGroup(groupName), groupName);
  });
  const after = { host: hostName(), moved: !isLogHere(before.row), files, partial };
  await audit(actor, 'take over', `logger ${groupName}`, { after });
  return files;
}
