'use client';

import { Activity } from 'lucide-react';
import { Badge } from '@/components/badge';
import { CodeBlock } from '@/components/code-block';
import { EmptyState } from '@/components/empty-state';
import { Figures, Unit } from '@/components/facts';
import { formatDuration, formatRate } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import type { WorkerStatus } from '@/server/control/status';
import type { Flow } from '@/server/control/views/overview';
import { FlowDiagram } from './flow-diagram';
import { Notice } from './notice';
import { isActive, NoFigure } from './steps';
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

const exampleConfig = `connections:
  shop: { url: "postgres://cdc:\${PASSWORD}@db1/shop" }
  warehouse: { url: "postgres://etl@db2/warehouse" }
groups:
  shop: { connection: shop, tables: ["public.*"] }
extractions:
  to-warehouse: { group: shop, target: warehouse }`;

export function LiveOverview({ initial }: { initial: Flow[] }) {
  const { flows, rates, fault } = useLiveFlows(initial);
  return (
    <>
      <PageHeader
        title="Overview"
        badge={
          <Badge tone={fault ? 'bad' : 'good'} dot>
            {fault ? 'Not live' : 'Live'}
          </Badge>
        }
      >
        Every flow, from its source through its Logger to its targets.
      </PageHeader>
      <div role="status" className="empty:m-0">
        {fault && <Notice tone="bad" message="The figures below are the last that it sent." {...faults[fault]} />}
      </div>
      {flows.length === 0 ? (
        <EmptyState icon={Activity} title="Nothing is flowing yet">
          <p>
            Describe a flow in <code>tailrace.yaml</code>:
          </p>
          <CodeBlock text={exampleConfig} />
          <p>
            Then run <code>tailrace apply -f tailrace.yaml</code>, and it appears here.
          </p>
        </EmptyState>
      ) : (
        <div className={`space-y-5 ${fault ? 'grayscale' : ''}`}>
          <Totals workers={flows.flatMap(workersOf)} />
          {flows.map((flow) => (
            <FlowDiagram key={flow.group} flow={flow} rates={rates} live={!fault} />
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
