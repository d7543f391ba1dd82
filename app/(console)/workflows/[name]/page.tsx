import { History } from 'lucide-react';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { cursorOf, readQuery, readSegment, type SearchParams } from '@/app/query';
import { apiUrl } from '@/components/api';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { DownloadButton, TextLink } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { EmptyState } from '@/components/empty-state';
import { formatDuration } from '@/components/format';
import { PageHeader, Section } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import { NextRuns } from '@/components/workflows/next-runs';
import { isUnderWay, RunBadge, RunTable } from '@/components/workflows/run-parts';
import { PauseOrResume, RemoveWorkflow, RunOrCancel } from '@/components/workflows/workflow-buttons';
import { WorkflowEditor } from '@/components/workflows/workflow-editor';
import { getWorkflow, listRuns, possibleSteps } from '@/server/control/workflows/views';
import { hasRole } from '@/server/schemas/roles';
import { STEP_KINDS, workerOfStep } from '@/server/schemas/workflow';

interface Props {
  params: Promise<{ name: string }>;
  searchParams: SearchParams;
}

export async function generateMetadata({ params }: Props) {
  return { title: readSegment((await params).name) };
}

export default async function WorkflowPage({ params, searchParams }: Props) {
  const actor = await requireActor();
  const name = readSegment((await params).name);
  const query = await readQuery(searchParams);
  const workflow = (await getWorkflow(actor, name)) ?? notFound();
  const runs = await listRuns(actor, { workflow: name, ...cursorOf(query) });
  const { steps, schedule, paused, lastRun, retries } = workflow;
  const underWay = isUnderWay(lastRun);

  return (
    <>
      <AutoRefresh everyMs={underWay ? 1000 : 3000} />
      <PageHeader
        title={name}
        parent={{ title: 'Workflows', href: '/workflows' }}
        badge={lastRun && <RunBadge state={lastRun.state} />}
        actions={
          hasRole(actor, 'operator') && (
            <>
              {hasRole(actor, 'dba') && <RemoveWorkflow name={name} />}
              {hasRole(actor, 'dba') && (
                <WorkflowEditor workflow={workflow} possibleSteps={await possibleSteps(actor)} />
              )}
              {(schedule || paused) && <PauseOrResume name={name} paused={paused} />}
              <RunOrCancel name={name} underWay={underWay} />
            </>
          )
        }
      />
      <ProblemNote problem={lastRun?.state === 'cancelled' ? null : lastRun?.error} tone={underWay ? 'warn' : 'bad'} />
      <div className="grid gap-4 lg:grid-cols-2">
        <section className="panel space-y-2 p-4">
          <h2 className="text-xs/5 text-muted">Steps</h2>
          <ol className="space-y-1">
            {steps.map((step, at) => (
              <li key={at} className="flex gap-2">
                <span className="w-4 text-muted tabular-nums">{at + 1}</span>
                <span className="w-24 shrink-0">{STEP_KINDS[step.kind].title}</span>
                <TextLink href={workerPath(workerOfStep(step))} className="font-medium wrap-anywhere">
                  {step.name}
                </TextLink>
              </li>
            ))}
          </ol>
          <p className="text-muted">
            {retries === 0
              ? 'A step that fails is not tried again.'
              : `After a passing fault, a step is tried ${retries === 1 ? 'once more' : `up to ${retries} more times`}, after ${formatDuration(workflow.retryDelaySeconds * 1000)}.`}
          </p>
        </section>
        <section className="panel space-y-2 p-4">
          <h2 className="text-xs/5 text-muted">Schedule</h2>
          <p className="flex flex-wrap items-center gap-x-3">
            <span className="font-medium">{workflow.description ?? 'Only by hand'}</span>
            {schedule && <code className="text-xs text-muted">{schedule}</code>}
            {paused && <Badge tone="warn">Paused</Badge>}
          </p>
          {workflow.nextRuns.length > 0 && <NextRuns times={workflow.nextRuns} timeZone={workflow.timeZone} />}
        </section>
      </div>
      <Section
        title="Run history"
        actions={
          lastRun && <DownloadButton href={apiUrl('GET /run-export', { workflow: name })}>Export</DownloadButton>
        }
      >
        {lastRun ? (
          <RunTable runs={runs} query={query} />
        ) : (
          <EmptyState icon={History} heading="h3" title="It has not run yet" />
        )}
      </Section>
    </>
  );
}
