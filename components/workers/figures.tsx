import { Unit } from '@/components/facts';
import { formatCount, formatDuration, formatRate, plural } from '@/components/format';
import { ProgressBar } from '@/components/progress-bar';
import type { WorkerStatus } from '@/server/control/status';
import type { Activity } from '@/server/schemas/activity';

export function isActive({ state }: WorkerStatus): boolean {
  return state === 'running' || state === 'loading';
}

export function NoFigure() {
  return <span className="font-normal text-muted">–</span>;
}

export function Rate({ worker }: { worker: WorkerStatus }) {
  if (!isActive(worker)) return <NoFigure />;
  return (
    <>
      {formatRate(worker.rowsPerSecond)}
      <Unit>rows/s</Unit>
    </>
  );
}

export function Lag({ worker: { lagMs } }: { worker: WorkerStatus }) {
  return lagMs === null ? <NoFigure /> : formatDuration(lagMs);
}

/** A load's progress, and what a slow step waits for. */
export function Progress({ worker: { state, activity } }: { worker: WorkerStatus }) {
  const { load, waitingFor } = activity ?? {};
  return (
    <>
      {load && state === 'loading' && <LoadProgress {...load} />}
      {waitingFor && state !== 'stopped' && state !== 'failed' && (
        <p className="text-xs wrap-anywhere text-warn">Waiting for {waitingFor}.</p>
      )}
    </>
  );
}

function LoadProgress({ tables, rows, estimatedRows, leftMs }: NonNullable<Activity['load']>) {
  // The estimate comes from the source's statistics, which can be low or missing.
  const percent = rows < estimatedRows ? Math.floor((100 * rows) / estimatedRows) : undefined;
  const what = `Loading ${tables.length === 1 ? tables[0] : plural(tables.length, 'table')}`;
  return (
    <div className="space-y-1.5 text-xs">
      <p className="flex justify-between gap-3">
        <span className="truncate">{what}</span>
        <span className="shrink-0 text-muted tabular-nums">
          {formatCount(rows)}
          {percent !== undefined && ` of about ${formatCount(estimatedRows)}`} rows
          {leftMs !== undefined && `, ${formatDuration(leftMs)} left`}
        </span>
      </p>
      <ProgressBar label={what} percent={percent} />
    </div>
  );
}
