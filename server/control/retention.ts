import { type Checkpoint, checkpointFor } from '@/server/changes/token';
import { Archiving } from '@/server/log/archiving';
import type { LogFolder } from '@/server/log/folder';
import type { Directive } from '@/server/pipeline/specs';
import { type OpenedGroup, requireGroup } from './groups';
import { isLogHere, logJob } from './hosts/logs';
import { type Application, fromJson, metadata } from './metadata';

const DAY_MS = 86_400_000;

/** An application that has yet to read some closed log files. */
export interface Holder {
  application: string;
  /** Of the files that retention would have deleted but for it. */
  files: number;
  bytes: number;
  /** Set if retention does not wait for it: how long until the age limit takes a file that it needs. */
  dropsInMs?: number;
  /** Likewise, how much more log the size limit allows before that. */
  dropsInBytes?: number;
}

/** Some of the oldest files, the last of which has the number `last`. */
interface Run {
  files: number;
  bytes: number;
  last: number;
}

export interface RetentionReport {
  files: number;
  bytes: number;
  /** What can be deleted now, from the archive too. */
  expired: Run;
  holders: Holder[];
  archive?: {
    files: number;
    bytes: number;
    /** Closed files that it lacks. */
    waiting: number;
    /** What can leave the disk now, since the archive has it. */
    offloaded: Run;
  };
}

export async function retentionReport(groupName: string): Promise<RetentionReport> {
  return reportOn(await requireGroup(groupName));
}

async function reportOn({ row, config: { retention, archive } }: OpenedGroup): Promise<RetentionReport> {
  const { name: groupName, archivedThrough, offloadedThrough } = row;
  const { logFile, application } = await metadata();
  const totalOf = async (number?: { gte?: number; lte?: number }) => {
    const { _count, _sum, _max } = await logFile.aggregate({
      where: { groupName, number },
      _count: true,
      _sum: { bytes: true },
      _max: { number: true },
    });
    return { files: _count, bytes: Number(_sum.bytes ?? 0), last: _max.number ?? 0 };
  };
  const whole = await totalOf();
  const onDisk = offloadedThrough > 0 ? await totalOf({ gte: offloadedThrough + 1 }) : whole;
  const maxBytes = (retention.gigabytes ?? Infinity) * 1e9;
  const newestClosed = await logFile.findFirst({
    where: { groupName, closedAt: { not: null } },
    orderBy: { number: 'desc' },
  });
  // The newest closed file always stays, since the Logger may have to go on from it. So does any that awaits the archive.
  const lastSpare = Math.min((newestClosed?.number ?? 1) - 1, archive ? archivedThrough : Infinity);
  const overSize = await lastOverSize(groupName, offloadedThrough, onDisk.bytes - maxBytes);
  const dueOffDisk = Math.min(Math.max(await lastClosedBy(groupName, daysAgo(retention.days)), overSize), lastSpare);
  const days = archive ? archive.days : retention.days;
  const cutoff = daysAgo(days ?? Infinity);
  const due = archive ? Math.min(await lastClosedBy(groupName, cutoff), lastSpare) : dueOffDisk;

  let last = due;
  const holders: Holder[] = [];
  for (const reader of await application.findMany({
    where: { groupName, mode: { not: 'real-time' } },
    orderBy: { name: 'asc' },
  })) {
    const after = { gt: neededAfter(reader) };
    const needed = await logFile.findFirst({
      where: { groupName, endPosition: after, closedAt: { not: null } },
      orderBy: { number: 'asc' },
    });
    if (!needed) continue;
    if (retention.unread === 'delete') {
      if (days === undefined) continue;
      const bySize = retention.gigabytes && !archive;
      const dropsInBytes = bySize ? maxBytes - (await totalOf({ gte: needed.number })).bytes : undefined;
      holders.push({
        application: reader.name,
        files: 0,
        bytes: 0,
        dropsInMs: needed.closedAt!.getTime() - cutoff.getTime(),
        dropsInBytes,
      });
    } else if (needed.number <= due) {
      const { files, bytes } = await totalOf({ gte: needed.number, lte: due });
      holders.push({ application: reader.name, files, bytes });
      last = Math.min(last, needed.number - 1);
    }
  }
  const report = { files: whole.files, bytes: whole.bytes, expired: await totalOf({ lte: last }), holders };
  if (!archive) return report;
  const { files, bytes } = await totalOf({ lte: archivedThrough });
  const waiting = (await totalOf({ gte: archivedThrough + 1, lte: newestClosed?.number ?? 0 })).files;
  const offloaded = await totalOf({ gte: offloadedThrough + 1, lte: dueOffDisk });
  return { ...report, archive: { files, bytes, waiting, offloaded } };
}

const daysAgo = (days: number) => new Date(Math.max(0, Date.now() - days * DAY_MS));

async function lastClosedBy(groupName: string, cutoff: Date): Promise<number> {
  const firstYoung = await (
    await metadata()
  ).logFile.findFirst({
    where: { groupName, OR: [{ closedAt: null }, { closedAt: { gt: cutoff } }] },
    orderBy: { number: 'asc' },
  });
  return (firstYoung?.number ?? Infinity) - 1;
}

/** The last of the oldest files after `last` that together free `excess` bytes. */
async function lastOverSize(groupName: string, last: number, excess: number): Promise<number> {
  const { logFile } = await metadata();
  while (excess > 0) {
    const files = await logFile.findMany({
      where: { groupName, number: { gt: last } },
      orderBy: { number: 'asc' },
      select: { number: true, bytes: true },
      take: 500,
    });
    if (files.length === 0) break;
    for (const { number, bytes } of files) {
      if (excess <= 0) break;
      [last, excess] = [number, excess - Number(bytes)];
    }
  }
  return last;
}

/** One that has never run needs the whole log. */
function neededAfter({ checkpoint, directives }: Application): string {
  const moves = Object.values(fromJson<Record<string, Directive>>(directives)).flatMap(({ moveTo }) =>
    moveTo ? checkpointFor(moveTo) : [],
  );
  return [fromJson<Checkpoint | null>(checkpoint) ?? { position: '' }, ...moves]
    .map(({ position }) => position)
    .sort()[0]!;
}

/** Deletes the files that have expired, and returns the report from before. With an archive, `tendArchive` does. */
export async function applyRetention(groupName: string): Promise<RetentionReport> {
  const group = await requireGroup(groupName);
  const report = await reportOn(group);
  if (!group.config.archive && isLogHere(group.row)) await deleteExpired(group.folder, groupName, report.expired.last);
  return report;
}

export const expireJob = logJob('expire', (_folder, groupName: string) => applyRetention(groupName));

/** Oldest first. The files go before their entries, because a full disk may not take the CDCT's change until then. */
export async function deleteExpired(folder: LogFolder, groupName: string, last: number): Promise<void> {
  if (last === 0) return;
  const { logFile } = await metadata();
  const { _min } = await logFile.aggregate({ where: { groupName }, _min: { number: true } });
  for (let number = Math.min(_min.number ?? last, (await folder.oldest()) ?? last); number <= last; number++) {
    if (folder.archive) await new Archiving(folder).remove(number);
    await folder.expire(number);
  }
  await logFile.deleteMany({ where: { groupName, number: { lte: last } } });
}
