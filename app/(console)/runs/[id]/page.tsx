import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { wholeNumber } from '@/app/query';
import { AutoRefresh } from '@/components/auto-refresh';
import { TextLink } from '@/components/button';
import { Callout, ProblemNote } from '@/components/callout';
import { DataTable } from '@/components/data-table';
import { Facts } from '@/components/facts';
import { formatCount, formatDuration } from '@/components/format';
import { PageHeader, Section } from '@/components/page-header';
import { workerPath, workflowPath } from '@/components/paths';
import { Time } from '@/components/time';
import { SequenceToken } from '@/components/token';
import { isUnderWay, RunBadge, startedBy } from '@/components/workflows/run-parts';
import { RunOrCancel } from '@/components/workflows/workflow-buttons';
import { getRun, getWorkflow } from '@/server/control/workflows/views';
import { hasRole } from '@/server/schemas/roles';
import { STEP_KINDS, workerOfStep } from '@/server/schemas/workflow';

export const metadata = { title: 'Workflow run' };

export default async function RunPage({ params }: { params: Promise<{ id: string }> }) {
  const actor = await requireActor();
  const run = (await getRun(actor, wholeNumber((await params).id) ?? notFound())) ?? notFound();
  const underWay = isUnderWay(run);
  const parent = (await getWorkflow(actor, run.workflow))
    ? { title: run.workflow, href: workflowPath(run.workflow) }
    : { title: 'Workflows', href: '/workflows' };

  return (
    <>
      {underWay && <AutoRefresh everyMs={1000} />}
      <PageHeader
        title={`Run ${run.id} of ${run.workflow}`}
        parent={parent}
        badge={<RunBadge state={run.state} />}
        actions={underWay && hasRole(actor, 'operator') && <RunOrCancel name={run.workflow} underWay />}
      />
      <ProblemNote problem={run.error} tone={underWay ? 'warn' : 'bad'} />
      {run.cancelledBy && (
        <Callout>{run.cancelledBy} cancelled this run. The next one goes on from where it stopped.</Callout>
      )}
      <Facts
        facts={{
          'Started by': startedBy(run),
          Duration: run.durationMs === null ? 'Not started' : formatDuration(run.durationMs),
          Rows: formatCount(run.rows),
          'Due (UTC)': <Time iso={run.dueAt} />,
          'Started (UTC)': <Time iso={run.startedAt} />,
          'Ended (UTC)': <Time iso={run.endedAt} />,
        }}
      />
      <Section title="Steps">
        <DataTable
          label="Steps"
          rows={run.steps}
          columns={[
            {
              title: 'Step',
              cell: (step) => (
                <>
                  <span className="text-muted">{STEP_KINDS[step.kind].title} </span>
                  <TextLink href={workerPath(workerOfStep(step))}>{step.name}</TextLink>
                </>
              ),
            },
            {
              title: 'State',
              cell: ({ state }) =>
                state === 'pending' && !underWay ? (
                  <span className="text-muted">Not run</span>
                ) : (
                  <RunBadge state={state} />
                ),
            },
            { title: 'Tries', numeric: true, cell: ({ attempts }) => attempts },
            {
              title: 'Duration',
              numeric: true,
              cell: ({ startedAt, endedAt }) => endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt!)),
            },
            { title: 'Rows', numeric: true, cell: ({ rows }) => formatCount(rows) },
            { title: 'First token', cell: ({ firstToken }) => firstToken && <SequenceToken value={firstToken} /> },
            { title: 'Last token', cell: ({ lastToken }) => lastToken && <SequenceToken value={lastToken} /> },
          ]}
        />
        {run.steps.map(
          ({ name, state, error }, at) =>
            state === 'succeeded' &&
            error && (
              <p key={at} className="text-muted">
                An earlier try of {name} failed: {error.message}
              </p>
            ),
        )}
      </Section>
    </>
  );
}
