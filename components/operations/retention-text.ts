import { formatBytes, formatDuration, plural } from '@/components/format';
import type { RetentionReport } from '@/server/control/retention';

export function describeHolders({ holders }: RetentionReport): string[] {
  return holders.map(({ application, files, bytes, dropsInMs }) =>
    dropsInMs === undefined
      ? `${application} holds back ${plural(files, 'expired file')} (${formatBytes(bytes)}) that it has not read.`
      : `${application} loses files that it has not read in ${formatDuration(Math.max(0, dropsInMs))}.`,
  );
}
