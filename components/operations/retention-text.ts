import { formatBytes, formatCount, formatDuration, plural } from '@/components/format';
import type { RetentionReport } from '@/server/control/retention';

export function describeArchive({ files, bytes, waiting }: NonNullable<RetentionReport['archive']>): string {
  return `${plural(files, 'file')}, ${formatBytes(bytes)}${waiting > 0 ? `, ${formatCount(waiting)} waiting` : ''}`;
}

/** What applying retention has done. */
export function describeExpiry({ expired, archive }: RetentionReport): string {
  const some = ({ files, bytes }: typeof expired) => `${plural(files, 'file')} (${formatBytes(bytes)})`;
  const archived =
    archive && ` Took ${some(archive.offloaded)} off the disk. The archive has ${describeArchive(archive)}.`;
  return `Deleted ${some(expired)}.${archived ?? ''}`;
}

export function describeHolders({ holders }: RetentionReport): string[] {
  return holders.map(({ application, files, bytes, dropsInMs }) =>
    dropsInMs === undefined
      ? `${application} holds back ${plural(files, 'expired file')} (${formatBytes(bytes)}) that it has not read.`
      : `${application} loses files that it has not read in ${formatDuration(Math.max(0, dropsInMs))}.`,
  );
}
