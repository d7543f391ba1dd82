import { type LucideIcon, ScrollText } from 'lucide-react';
import Link from 'next/link';
import type { ReactNode } from 'react';
import { WorkerStateBadge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { kindFacts, withoutScheme } from '@/components/connection-kinds';
import { capitalize, formatBytes, formatDuration, plural, withQuery } from '@/components/format';
import { workerPath } from '@/components/paths';
import { Lag, NoFigure, Progress, Rate } from '@/components/workers/figures';
import type { WorkerStatus } from '@/server/control/status';
import type { ConnectionView } from '@/server/control/views/connection';
import type { Delivery, Flow } from '@/server/control/views/overview';
import { Sparkline } from './sparkline';

export function SourceStep({ flow: { source, group, activeTables, logger } }: { flow: Flow }) {
  const { title, icon } = kindFacts(source.kind);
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
        <TextLink href={`/registrations${withQuery({ group })}`} className="shrink-0">
          {plural(activeTables, 'table')}
        </TextLink>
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
        <TextLink href={`/cdct${withQuery({ group })}`} className="shrink-0">
          {plural(log.files, 'log file')}
        </TextLink>
      </Footer>
    </Step>
  );
}

export function DeliveryStep({ delivery: { worker, target }, rates }: { delivery: Delivery; rates: number[] }) {
  const { title, icon } = kindFacts(target.kind);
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
        <TextLink href={`/tokens${withQuery({ application: worker.name })}`} className="shrink-0">
          Tokens
        </TextLink>
      </Footer>
    </Step>
  );
}

function describeRun(run: string, { restarts, paused }: WorkerStatus): string {
  if (paused) return `${run} · stopped by hand`;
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
      className={`panel relative min-w-0 flex-1 ${worker?.state === 'failed' ? 'border-bad/60' : worker ? 'hover:border-line-strong' : ''}`}
    >
      <div className="flex items-start gap-2.5 p-3">
        <span className="grid size-9 shrink-0 place-items-center rounded-md bg-sunken text-muted">
          <Icon className="icon" />
        </span>
        <div className="min-w-0 flex-1">
          <div className="flex justify-between gap-2">
            <h3 title={title} className="truncate font-semibold">
              {worker ? (
                <Link
                  href={workerPath(worker)}
                  prefetch={false}
                  className="outline-none after:absolute after:inset-0 after:rounded-lg after:outline-accent focus-visible:after:outline-2"
                >
                  {title}
                </Link>
              ) : (
                title
              )}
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
  return (
    <div className="space-y-3 px-3 pb-3">
      <div className="flex items-end gap-3">
        <dl className="grid shrink-0 grid-cols-[minmax(5.75rem,auto)_minmax(3.75rem,auto)] gap-3">
          <Figure name="Rate">
            <Rate worker={worker} />
          </Figure>
          <Figure name="Lag">
            <Lag worker={worker} />
          </Figure>
        </dl>
        <div className="min-w-0 flex-1 pb-1">
          <Sparkline values={rates} />
        </div>
      </div>
      <Progress worker={worker} />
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

function Address({ connection: { address } }: { connection: ConnectionView }) {
  return (
    <span title={address} className="truncate">
      {withoutScheme(address)}
    </span>
  );
}

function Footer({ children }: { children: ReactNode }) {
  return (
    <div className="relative flex justify-between gap-3 border-t px-3 py-1.5 text-xs/5 text-muted">{children}</div>
  );
}
