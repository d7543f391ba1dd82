import Link from 'next/link';
import { TimeAxis } from '@/components/charts/time-axis';
import { formatBytes, plural } from '@/components/format';
import { logFilePath } from '@/components/paths';
import type { LogFileSummary } from '@/server/control/views/cdct';

function spansOf(files: LogFileSummary[]) {
  const nowMs = Date.now();
  return files.toReversed().map((file) => ({
    ...file,
    startMs: Date.parse(file.openedAt),
    endMs: file.closedAt ? Date.parse(file.closedAt) : nowMs,
  }));
}

/** Each file is a bar as wide as the time for which it was open. Gaps are times when no Logger ran. */
export function Timeline({ group, files }: { group: string; files: LogFileSummary[] }) {
  const spans = spansOf(files);
  const fromMs = Math.min(...spans.map(({ startMs }) => startMs));
  const toMs = Math.max(fromMs + 1000, ...spans.map(({ endMs }) => endMs));
  const most = Math.max(1, ...spans.map(({ changes }) => changes));
  const percent = (ms: number) => `${(100 * ms) / (toMs - fromMs)}%`;
  return (
    <figure className="panel px-4 pt-3 pb-2">
      <figcaption className="mb-3 flex flex-wrap items-baseline justify-between gap-x-3">
        <span className="font-medium">Timeline</span>
        <span className="text-xs text-muted">
          The files below, by when each was open (UTC). Taller ones hold more changes.
        </span>
      </figcaption>
      {/* The table has the same links, for the keyboard and for screen readers. */}
      <div aria-hidden className="relative h-16 border-b">
        {spans.map(({ number, startMs, endMs, changes, bytes, closedAt }) => (
          <Link
            key={number}
            href={logFilePath(group, number)}
            prefetch={false}
            tabIndex={-1}
            title={`File ${number}: ${plural(changes, 'change')}, ${formatBytes(bytes)}`}
            className="group absolute inset-y-0 flex min-w-1 items-end pr-px"
            style={{ left: percent(startMs - fromMs), width: percent(endMs - startMs) }}
          >
            <span
              className={`min-h-0.5 w-full rounded-t-xs border-t-2 border-accent group-hover:bg-accent/60 ${closedAt ? 'bg-accent/30' : 'bg-accent/10'}`}
              style={{ height: `${(100 * changes) / most}%` }}
            />
          </Link>
        ))}
      </div>
      <TimeAxis fromMs={fromMs} toMs={toMs} most={8} />
    </figure>
  );
}
