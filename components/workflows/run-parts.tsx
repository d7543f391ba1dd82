import type { Query } from '@/app/query';
import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { capitalize, formatCount, formatDuration } from '@/components/format';
import { SlicePager } from '@/components/pager';
import { runPath } from '@/components/paths';
import { Time } from '@/components/time';
import type { Slice } from '@/server/control/views/paging';
import type { RunView } from '@/server/control/workflows/views';
import type { RunState, StepRun } from '@/server/schemas/workflow';

const tones = {
  pending: 'neutral',
  queued: 'neutral',
  running: 'accent',
  retrying: 'warn',
  succeeded: 'good',
  failed: 'bad',
  cancelled: 'neutral',
} as const;

export const isUnderWay = (run: RunView | null) => run?.state === 'queued' || run?.state === 'running';

export function RunBadge({ state }: { state: RunState | StepRun['state'] }) {
  return (
    <Badge tone={tones[state]} dot>
      {capitalize(state)}
    </Badge>
  );
}

export function startedBy({ actor, trigger }: RunView): string {
  return actor ?? (trigger === 'catch-up' ? 'Schedule, after a missed run' : 'Schedule');
}

export function RunTable({ runs, query, named }: { runs: Slice<RunView>; query: Query; named?: boolean }) {
  const workflow: Column<RunView> = { title: 'Workflow', cell: (run) => run.workflow };
  return (
    <DataTable
      label="Runs"
      rows={runs.items}
      footer={(runs.newer || runs.older) && <SlicePager slice={runs} query={query} />}
      columns={[
        { title: 'Run', cell: ({ id }) => <TextLink href={runPath(id)}>Run {id}</TextLink> },
        ...(named ? [workflow] : []),
        { title: 'State', cell: ({ state }) => <RunBadge state={state} /> },
        { title: 'Started (UTC)', cell: ({ startedAt }) => <Time iso={startedAt} /> },
        { title: 'By', cell: startedBy },
        {
          title: 'Duration',
          numeric: true,
          cell: ({ durationMs }) => durationMs !== null && formatDuration(durationMs),
        },
        { title: 'Rows', numeric: true, cell: ({ rows }) => formatCount(rows) },
        { title: 'Error', fills: true, cell: ({ error }) => <span className="line-clamp-2">{error?.message}</span> },
      ]}
    />
  );
}
