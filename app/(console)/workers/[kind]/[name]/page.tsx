import { ScrollText } from 'lucide-react';
import { cursorOf, type Query, readQuery } from '@/app/query';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { Callout } from '@/components/callout';
import { TimeChart } from '@/components/charts/time-chart';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Figures } from '@/components/facts';
import { Prose } from '@/components/fix';
import { capitalize, formatCount, withQuery } from '@/components/format';
import { Section } from '@/components/page-header';
import { SlicePager } from '@/components/pager';
import { Tabs } from '@/components/tabs';
import { Time } from '@/components/time';
import { Lag, Progress, Rate } from '@/components/workers/figures';
import { WorkerHeader } from '@/components/workers/worker-header';
import { WorkerNotices } from '@/components/workers/worker-notices';
import type { Actor } from '@/server/control/actor';
import { METRIC_RANGES, workerSeries } from '@/server/control/metrics/history';
import { workerLog } from '@/server/control/metrics/worker-log';
import type { WorkerStatus } from '@/server/control/status';

export const generateMetadata = workerTitle;

export default async function WorkerPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props);
  const query = await readQuery(props.searchParams);
  const { worker } = view;
  return (
    <>
      <AutoRefresh />
      <WorkerHeader actor={actor} view={view} tab="Activity" />
      <WorkerNotices workers={[worker]} />
      {worker.paused ? (
        <Callout>It was stopped by hand, and stays stopped until someone starts it.</Callout>
      ) : (
        worker.mode === 'batch' &&
        worker.state === 'stopped' && (
          <Callout>
            <p>
              In batch mode it runs only when asked. A <TextLink href="/workflows">workflow</TextLink> can run it on a
              schedule.
            </p>
          </Callout>
        )
      )}
      <Figures
        figures={{
          Rate: <Rate worker={worker} />,
          Lag: <Lag worker={worker} />,
          'Rows in this run': formatCount(worker.activity?.rows ?? 0),
          'Restarts after errors': formatCount(worker.restarts),
        }}
      />
      <Progress worker={worker} />
      <Charts actor={actor} worker={worker} query={query} />
      <Log actor={actor} worker={worker} query={query} />
    </>
  );
}

interface Props {
  actor: Actor;
  worker: WorkerStatus;
  query: Query;
}

async function Charts({ actor, worker, query }: Props) {
  const range = METRIC_RANGES.find((known) => known === query.range) ?? METRIC_RANGES[0];
  const { atMs, rowsPerSecond, lagMs, retainedBytes, diskBytes } = await workerSeries(actor, worker, range);
  const links = Object.fromEntries(METRIC_RANGES.map((range) => [range, withQuery({ ...query, range })]));
  return (
    <Section title="History" actions={<Tabs label="Time range" look="segments" current={range} tabs={links} />}>
      <div className="grid gap-3 lg:grid-cols-2">
        <TimeChart title="Rate" unit="rate" atMs={atMs} values={rowsPerSecond} />
        <TimeChart title="Lag" unit="duration" atMs={atMs} values={lagMs} />
        {(worker.kind === 'logger' || worker.mode === 'real-time') && (
          <TimeChart title="Source log retained" unit="bytes" atMs={atMs} values={retainedBytes} />
        )}
        {worker.kind === 'logger' && <TimeChart title="Disk used" unit="bytes" atMs={atMs} values={diskBytes} />}
      </div>
    </Section>
  );
}

const levelTones = { info: 'neutral', warning: 'warn', error: 'bad' } as const;

async function Log({ actor, worker, query }: Props) {
  const lines = await workerLog(actor, worker, cursorOf(query));
  return (
    <Section title="Log" note="Newest first.">
      {lines.items.length === 0 ? (
        <EmptyState icon={ScrollText} heading="h3" title="It has not run yet" />
      ) : (
        <DataTable
          label="Log lines"
          rows={lines.items}
          footer={(lines.newer ?? lines.older) && <SlicePager slice={lines} query={query} />}
          columns={[
            { title: 'Time (UTC)', cell: ({ at }) => <Time iso={at} /> },
            { title: 'Level', cell: ({ level }) => <Badge tone={levelTones[level]}>{capitalize(level)}</Badge> },
            {
              title: 'Message',
              fills: true,
              cell: ({ message, fix }) => (
                <div className="wrap-anywhere whitespace-pre-line">
                  {message}
                  {fix && (
                    <p className="text-muted">
                      <Prose text={fix} />
                    </p>
                  )}
                </div>
              ),
            },
          ]}
        />
      )}
    </Section>
  );
}
