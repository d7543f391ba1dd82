import { Database, Folder, type LucideIcon, Radio, ScrollText } from 'lucide-react';
import Link from 'next/link';
import type { ReactNode } from 'react';
import { WorkerStateBadge } from '@/components/badge';
import { Unit } from '@/components/facts';
import {
  capitalize,
  formatBytes,
  formatCount,
  formatDuration,
  formatRate,
  plural,
  withQuery,
} from '@/components/format';
import type { WorkerStatus } from '@/server/control/status';
import type { ConnectionView } from '@/server/control/views/connection';
import type { Delivery, Flow } from '@/server/control/views/overview';
import type { Activity } from '@/server/schemas/activity';
import { Sparkline } from './sparkline';

const connectionKinds: Record<string, { title: string; icon: LucideIcon }> = {
  postgres: { title: 'PostgreSQL', icon: Database },
  mysql: { title: 'MySQL', icon: Database },
  kafka: { title: 'Kafka', icon: Radio },
  file: { title: 'Files', icon: Folder },
};

function kindOf({ kind }: ConnectionView) {
  return connectionKinds[kind] ?? { title: capitalize(kind), icon: Database };
}

export function isActive({ state }: WorkerStatus): boolean {
  return state === 'running' || state === 'loading';
}

export function SourceStep({ flow: { source, group, activeTables, logger } }: { flow: Flow }) {
  const { title, icon } = kindOf(source);
  const { retainedBytes, headroomBytes, expiresInMs } = logger.activity?.source ?? {};
  return (
    <Step label={`Source ${source.name}`} icon={icon} title={source.name} subtitle={`${title} source`}>
      <dl className="flex flex-wrap gap-x-5 gap-y-2 px-3 pb-3">
        <Figure name="Retained log">{retainedBytes === undefined ? <NoFigure /> : formatBytes(retainedBytes)}</Figure>
        {headroomBytes !== undefined && <Figure name="Room left">{formatBytes(headroomBytes)}</Figure>}
        {expiresInMs !== undefined && <Figure name="Expires in">{formatDuration(expiresInMs)}</Figure>}
      </dl>
      <Footer>
        <Address connection={source} />
        <Link href={`/registrations${withQuery({ group })}`} prefetch={false} className="link shrink-0">
          {plural(activeTables, 'table')}
        </Link>
      </Footer>
    </Step>
  );
}

export function LoggerStep({ flow: { group, logger, log }, rates }: { flow: Flow; rates: number[] }) {
  return (
    <Step
      label={`Logger ${group}`}
      icon={ScrollText}
      title="Logger"
      subtitle={describeRun(capitalize(logger.mode), logger)}
      worker={logger}
    >
      <WorkerFigures worker={logger} rates={rates} />
      <Footer>
        <span>{formatBytes(log.bytes)} on disk</span>
        <Link href={`/cdct${withQuery({ group })}`} prefetch={false} className="link shrink-0">
          {plural(log.files, 'log file')}
        </Link>
      </Footer>
    </Step>
  );
}

export function DeliveryStep({ delivery: { worker, target }, rates }: { delivery: Delivery; rates: number[] }) {
  const { title, icon } = kindOf(target);
  const run = `${capitalize(worker.mode)} ${worker.kind}${worker.mode === 'real-time' ? ', from the source' : ''}`;
  return (
    <Step
      label={`${capitalize(worker.kind)} ${worker.name}`}
      icon={icon}
      title={worker.name}
      subtitle={describeRun(run, worker)}
      worker={worker}
    >
      <WorkerFigures worker={worker} rates={rates} />
      <Footer>
        <span className="flex min-w-0 gap-2">
          <span title={`${title} target`} className="max-w-40 shrink-0 truncate text-ink">
            {target.name}
          </span>
          <Address connection={target} />
        </span>
        <Link href={`/tokens${withQuery({ application: worker.name })}`} prefetch={false} className="link shrink-0">
          Tokens
        </Link>
      </Footer>
    </Step>
  );
}

function describeRun(run: string, { restarts }: WorkerStatus): string {
  return restarts > 0 ? `${run} · ${plural(restarts, 'restart')}` : run;
}

interface StepProps {
  label: string;
  icon: LucideIcon;
  title: string;
  subtitle: string;
  worker?: WorkerStatus;
  children: ReactNode;
}

function Step({ label, icon: Icon, title, subtitle, worker, children }: StepProps) {
  return (
    <div
      role="group"
      aria-label={label}
      className={`panel min-w-0 flex-1 ${worker?.state === 'failed' ? 'border-bad/60' : ''}`}
    >
      <div className="flex items-start gap-2.5 p-3">
        <span className="grid size-9 shrink-0 place-items-center rounded-md bg-sunken text-muted">
          <Icon className="icon" />
        </span>
        <div className="min-w-0 flex-1">
          <div className="flex justify-between gap-2">
            <h3 title={title} className="truncate font-semibold">
              {title}
            </h3>
            {worker && <WorkerStateBadge state={worker.state} />}
          </div>
          <p className="text-xs text-muted">{subtitle}</p>
        </div>
      </div>
      {children}
    </div>
  );
}

function WorkerFigures({ worker, rates }: { worker: WorkerStatus; rates: number[] }) {
  const { load, waitingFor } = worker.activity ?? {};
  return (
    <div className="space-y-3 px-3 pb-3">
      <div className="flex items-end gap-3">
        <dl className="grid shrink-0 grid-cols-[minmax(5.75rem,auto)_minmax(3.75rem,auto)] gap-3">
          <Figure name="Rate">
            {isActive(worker) ? (
              <>
                {formatRate(worker.rowsPerSecond)}
                <Unit>rows/s</Unit>
              </>
            ) : (
              <NoFigure />
            )}
          </Figure>
          <Figure name="Lag">
            {isActive(worker) && worker.lagMs !== null ? formatDuration(worker.lagMs) : <NoFigure />}
          </Figure>
        </dl>
        <div className="min-w-0 flex-1 pb-1">
          <Sparkline values={rates} />
        </div>
      </div>
      {load && worker.state === 'loading' && <LoadProgress load={load} />}
      {waitingFor && <p className="text-xs wrap-anywhere text-warn">{waitingFor}</p>}
    </div>
  );
}

function LoadProgress({ load: { tables, rows, estimatedRows } }: { load: NonNullable<Activity['load']> }) {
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
        </span>
      </p>
      <div role="progressbar" aria-label={what} aria-valuenow={percent} className="h-1 rounded-full bg-line">
        <div
          style={{ width: `${percent ?? 100}%` }}
          className={`h-full rounded-full bg-accent transition-[width] duration-1000 ease-linear ${percent === undefined ? 'opacity-50 motion-safe:animate-pulse' : ''}`}
        />
      </div>
    </div>
  );
}

function Figure({ name, children }: { name: string; children: ReactNode }) {
  return (
    <div>
      <dt className="text-xs text-muted">{name}</dt>
      <dd className="text-[15px]/6 font-medium whitespace-nowrap tabular-nums">{children}</dd>
    </div>
  );
}

export function NoFigure() {
  return <span className="font-normal text-muted">–</span>;
}

function Address({ connection: { address } }: { connection: ConnectionView }) {
  return (
    <span title={address} className="truncate">
      {address.replace(/^[a-z0-9+]+:\/\//, '')}
    </span>
  );
}

function Footer({ children }: { children: ReactNode }) {
  return <div className="flex justify-between gap-3 border-t px-3 py-1.5 text-xs/5 text-muted">{children}</div>;
}
