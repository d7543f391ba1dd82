import { CalendarClock } from 'lucide-react';
import Link from 'next/link';
import { requireActor } from '@/app/auth';
import { cursorOf, readQuery, type SearchParams } from '@/app/query';
import { apiUrl } from '@/components/api';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { DownloadButton, LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { PageHeader, Section } from '@/components/page-header';
import { runPath, workflowPath } from '@/components/paths';
import { Time } from '@/components/time';
import { isUnderWay, RunBadge, RunTable } from '@/components/workflows/run-parts';
import { RunOrCancel } from '@/components/workflows/workflow-buttons';
import { WorkflowEditor } from '@/components/workflows/workflow-editor';
import { listRuns, listWorkflows, possibleSteps } from '@/server/control/workflows/views';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Workflows' };

export default async function WorkflowsPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const [workflows, steps, runs] = await Promise.all([
    listWorkflows(actor),
    possibleSteps(actor),
    listRuns(actor, cursorOf(query)),
  ]);
  const mayDefine = hasRole(actor, 'dba');
  const takenNames = workflows.map(({ name }) => name);

  return (
    <>
      <AutoRefresh />
      <PageHeader
        title="Workflows"
        actions={mayDefine && steps.length > 0 && <WorkflowEditor possibleSteps={steps} takenNames={takenNames} />}
      >
        Logger cycles and batch extractions, run in order by hand or on a schedule.
      </PageHeader>
      {workflows.length === 0 ? (
        <EmptyState icon={CalendarClock} title="No workflows yet">
          <p>Use one where a target should change only at set times. Continuous extractions need none.</p>
          {mayDefine && steps.length === 0 && <LinkButton href="/setup">Set up a source first</LinkButton>}
          {!mayDefine && <p>A DBA can create one.</p>}
        </EmptyState>
      ) : (
        <DataTable
          label="Workflows"
          rows={workflows}
          columns={[
            {
              title: 'Name',
              cell: ({ name }) => (
                <TextLink href={workflowPath(name)} className="font-medium">
                  {name}
                </TextLink>
              ),
            },
            { title: 'Steps', wraps: true, cell: (workflow) => workflow.steps.map(({ name }) => name).join(' → ') },
            { title: 'Schedule', wraps: true, cell: ({ description }) => description ?? 'By hand' },
            {
              title: 'Next run (UTC)',
              cell: ({ paused, nextRuns }) =>
                paused ? <Badge tone="warn">Paused</Badge> : <Time iso={nextRuns[0] ?? null} />,
            },
            {
              title: 'Last run',
              cell: ({ lastRun }) =>
                lastRun ? (
                  <Link href={runPath(lastRun.id)} prefetch={false} className="rounded-full">
                    <RunBadge state={lastRun.state} />
                  </Link>
                ) : (
                  <span className="text-muted">None</span>
                ),
            },
            {
              title: 'Actions',
              actions: true,
              cell: ({ name, lastRun }) =>
                hasRole(actor, 'operator') && <RunOrCancel small name={name} underWay={isUnderWay(lastRun)} />,
            },
          ]}
        />
      )}
      {runs.items.length > 0 && (
        <Section title="Run history" actions={<DownloadButton href={apiUrl('GET /run-export')}>Export</DownloadButton>}>
          <RunTable named runs={runs} query={query} />
        </Section>
      )}
    </>
  );
}
