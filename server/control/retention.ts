import { type Checkpoint, checkpointFor } from '@/server/changes/token';
import type { Directive } from '@/server/pipeline/specs';
import { type OpenedGroup, requireGroup } from './groups';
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

export interface RetentionReport {
  files: number;
  bytes: number;
  /** What can be deleted now: the files numbered up to `last`. */
  expired: { files: number; bytes: number; last: number };
  holders: Holder[];
}

export async function retentionReport(groupName: string): Promise<RetentionReport> {
  return reportOn(await requireGroup(groupName));
}

async function reportOn({ row: { name: groupName }, config: { retention } }: OpenedGroup): Promise<RetentionReport> {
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
  const maxBytes = (retention.gigabytes ?? Infinity) * 1e9;
  const cutoff = new Date(Math.max(0, Date.now() - retention.days * DAY_MS));
  const firstYoung = await logFile.findFirst({
    where: { groupName, OR: [{ closedAt: null }, { closedAt: { gt: cutoff } }] },
    orderBy: { number: 'asc' },
  });
  const newestClosed = await logFile.findFirst({
    where: { groupName, closedAt: { not: null } },
    orderBy: { number: 'desc' },
  });
  // The newest closed file always stays, since the Logger may have to go on from it.
  const due = Math.min(
    Math.max((firstYoung?.number ?? Infinity) - 1, await lastOverSize(groupName, whole.bytes - maxBytes)),
    (newestClosed?.number ?? 1) - 1,
  );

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
      const dropsInBytes = retention.gigabytes && maxBytes - (await totalOf({ gte: needed.number })).bytes;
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
  return { files: whole.files, bytes: whole.bytes, expired: await totalOf({ lte: last }), holders };
}

/** The last of the oldest files that together free `excess` bytes. */
async function lastOverSize(groupName: string, excess: number): Promise<number> {
  const { logFile } = await metadata();
  let last = 0;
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

/** Deletes the files that have expired, oldest first, and returns the report from before. */
export async function applyRetention(groupName: string): Promise<RetentionReport> {
  const group = await requireGroup(groupName);
  const report = await reportOn(group);
  const { last } = report.expired;
  if (last === 0) return report;
  const { logFile } = await metadata();
  const { _min } = await logFile.aggregate({ where: { groupName }, _min: { number: true } });
  // The files go first, because a full disk may not take the CDCT's change until they have.
  for (let number = Math.min(_min.number ?? last, (await group.folder.oldest()) ?? last); number <= last; number++)
    await group.folder.expire(number);
  await logFile.deleteMany({ where: { groupName, number: { lte: last } } });
  return report;
}
