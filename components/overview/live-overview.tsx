'use client';

import { Activity, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Badge } from '@/components/badge';
import { LinkButton } from '@/components/button';
import { EmptyState } from '@/components/empty-state';
import { Figures, Unit } from '@/components/facts';
import { formatDuration, formatRate } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { isActive, NoFigure } from '@/components/workers/figures';
import { Notice } from '@/components/workers/worker-notices';
import type { WorkerStatus } from '@/server/control/status';
import type { Flow } from '@/server/control/views/overview';
import { FlowDiagram } from './flow-diagram';
import { useLiveFlows, workersOf } from './use-live-flows';

const faults = {
  unreachable: {
    title: 'The server cannot be reached',
    fix: 'Check that “tailrace start” is still running. This page reconnects by itself.',
  },
  failing: {
    title: 'The server cannot read its metadata',
    fix: 'The output of “tailrace start” has the cause. This page recovers by itself.',
  },
};

export function LiveOverview({
  initial,
  mayDefine,
  banner,
}: {
  initial: Flow[];
  mayDefine: boolean;
  banner?: ReactNode;
}) {
  const { flows, rates, fault } = useLiveFlows(initial);
  return (
    <>
      <PageHeader
        title="Overview"
        actions={
          mayDefine &&
          flows.length > 0 && (
            <LinkButton variant="primary" href="/setup">
              <Plus /> New flow
            </LinkButton>
          )
        }
        badge={
          <Badge tone={fault ? 'bad' : 'good'} dot>
            {fault ? 'Not live' : 'Live'}
          </Badge>
        }
      >
        Every flow, from its source through its Logger to its targets.
      </PageHeader>
      {fault && <Notice tone="bad" message="The figures below are the last that it sent." {...faults[fault]} />}
      {banner}
      {flows.length === 0 ? (
        <EmptyState icon={Activity} title="Nothing is flowing yet">
          <p>
            A flow reads the changes in a database’s log and delivers them to another database, to Kafka or to files.
          </p>
          {mayDefine ? (
            <div className="flex justify-center gap-2 pt-1">
              <LinkButton variant="primary" href="/setup">
                Set up a flow
              </LinkButton>
              <LinkButton href="/config">Paste a tailrace.yaml</LinkButton>
            </div>
          ) : (
            <p>A DBA or an Admin can set one up.</p>
          )}
        </EmptyState>
      ) : (
        <div className={`space-y-5 ${fault ? 'grayscale' : ''}`}>
          <Totals workers={flows.flatMap(workersOf)} />
          {flows.map((flow) => (
            <FlowDiagram key={flow.group} flow={flow} rates={rates} live={!fault} mayDefine={mayDefine} />
          ))}
        </div>
      )}
    </>
  );
}

function Totals({ workers }: { workers: WorkerStatus[] }) {
  const active = workers.filter(isActive);
  const failed = workers.filter(({ state }) => state === 'failed').length;
  const rateOf = (some: WorkerStatus[]) => (
    <>
      {formatRate(some.reduce((sum, { rowsPerSecond }) => sum + rowsPerSecond, 0))}
      <Unit>rows/s</Unit>
    </>
  );
  return (
    <Figures
      figures={{
        'Workers running': (
          <span className="flex flex-wrap items-center gap-x-2">
            <span>
              {active.length}
              <Unit>of {workers.length}</Unit>
            </span>
            {failed > 0 && <Badge tone="bad">{failed} failed</Badge>}
          </span>
        ),
        Capturing: rateOf(active.filter(({ kind }) => kind === 'logger')),
        Delivering: rateOf(active.filter(({ kind }) => kind !== 'logger')),
        'Longest lag':
          active.length > 0 ? formatDuration(Math.max(...active.map(({ lagMs }) => lagMs ?? 0))) : <NoFigure />,
      }}
    />
  );
}
