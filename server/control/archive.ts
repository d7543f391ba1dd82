import { toProblem } from '@/server/errors';
import { Archiving } from '@/server/log/archiving';
import { requireGroup } from './groups';
import { logJob } from './hosts/logs';
import { DbNull, metadata, toJson } from './metadata';
import { deleteExpired, type RetentionReport, retentionReport } from './retention';
import { lockOf, withLock } from './workers/lease';

const lockName = (groupName: string) => `archive of ${groupName}`;

/** Its row keeps why the last attempt failed. */
export const archiveLock = (groupName: string) => lockOf(lockName(groupName));

/** Copies closed files to the archive, then applies retention to disk and archive. Reports what it did. */
export async function tendArchive(groupName: string, stop?: AbortSignal): Promise<RetentionReport> {
  const { worker } = await metadata();
  const where = archiveLock(groupName);
  return withLock(
    lockName(groupName),
    () => undefined,
    async () => {
      try {
        const report = await archiveAndExpire(groupName, stop);
        await worker.updateMany({ where, data: { problem: DbNull } });
        return report;
      } catch (error) {
        await worker.updateMany({ where, data: { problem: toJson(toProblem(error)) } });
        throw error;
      }
    },
  );
}

export const tendArchiveJob = logJob('archive', (_folder, groupName: string) => tendArchive(groupName));

async function archiveAndExpire(groupName: string, stop?: AbortSignal): Promise<RetentionReport> {
  const { row, folder } = await requireGroup(groupName);
  const { group, logFile } = await metadata();
  const archiving = new Archiving(folder);
  // A cold start meanwhile begins another log, of which these say nothing.
  const note = (data: { archivedThrough: number } | { offloadedThrough: number }) =>
    group.updateMany({ where: { captureId: row.captureId }, data });
  let { archivedThrough, offloadedThrough } = row;
  const offloadDue = async () => {
    const report = await retentionReport(groupName);
    const last = report.archive?.offloaded.last ?? 0;
    if (last <= offloadedThrough) return report;
    for (const number of await folder.list()) {
      if (number > offloadedThrough && number <= last) await archiving.offload(number);
    }
    await note({ offloadedThrough: (offloadedThrough = last) });
    return report;
  };

  // First, since noting a new copy needs room on the disk.
  const before = await offloadDue();
  await archiving.copyKey();
  const waiting = await logFile.findMany({
    where: { groupName, number: { gt: archivedThrough }, closedAt: { not: null } },
    orderBy: { number: 'asc' },
    select: { number: true },
  });
  const present = waiting.length > 0 ? await folder.list() : [];
  // The folder's list, since the CDCT may lack a file.
  for (const number of present.filter((number) => number > archivedThrough && number <= waiting.at(-1)!.number)) {
    if (stop?.aborted) break;
    await archiving.copy(number);
    await note({ archivedThrough: (archivedThrough = number) });
  }
  const report = await offloadDue();
  await deleteExpired(folder, groupName, report.expired.last);
  const earlier = before.archive?.offloaded;
  if (!earlier || !report.archive) return report;
  report.archive.offloaded.files += earlier.files;
  report.archive.offloaded.bytes += earlier.bytes;
  report.archive.files -= report.expired.files;
  report.archive.bytes -= report.expired.bytes;
  return report;
}
