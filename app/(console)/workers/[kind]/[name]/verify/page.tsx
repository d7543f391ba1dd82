import { ListChecks } from 'lucide-react';
import { notFound } from 'next/navigation';
import { readQuery, wholeNumber } from '@/app/query';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { AutoRefresh } from '@/components/auto-refresh';
import { TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { formatCount, formatDuration } from '@/components/format';
import { Section } from '@/components/page-header';
import { Time } from '@/components/time';
import { JobBadge, JobDetails, JOB_TITLES } from '@/components/verify/job-details';
import { CancelButton, CutoverButton, VerifyButton } from '@/components/verify/verify-buttons';
import { WorkerHeader } from '@/components/workers/worker-header';
import { listJobs } from '@/server/control/verify/jobs';
import { type ConnectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { hasRole } from '@/server/schemas/roles';
import { differencesIn } from '@/server/schemas/verification';

export const generateMetadata = workerTitle;

export default async function VerifyPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props);
  const { kind, name } = view.worker;
  if (kind !== 'extraction' || !isSqlTarget(view.connection.kind as ConnectionKind)) notFound();
  const jobs = await listJobs(actor, name);
  const chosen = wholeNumber((await readQuery(props.searchParams)).run);
  const running = jobs.find(({ state }) => state === 'running');
  const shown = running ?? jobs.find(({ id }) => id === chosen) ?? jobs[0];
  const [operator, dba] = [hasRole(actor, 'operator'), hasRole(actor, 'dba')];
  const actions = running ? (
    (running.kind === 'verify' ? operator : dba) && <CancelButton name={name} />
  ) : (
    <>
      {dba && <CutoverButton name={name} />}
      {dba && <VerifyButton name={name} repair />}
      {operator && <VerifyButton name={name} />}
    </>
  );
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Verify" />
      {running && <AutoRefresh everyMs={1000} />}
      <Section
        title={shown ? JOB_TITLES[shown.kind] : 'Verification'}
        note={shown && `Started by ${shown.actor}, ${shown.startedAt.slice(0, 19).replace('T', ' ')} UTC`}
        actions={actions}
      >
        {shown ? (
          <JobDetails job={shown} />
        ) : (
          <EmptyState icon={ListChecks} title="Not verified yet" heading="h3">
            A verification compares every row of the target with the source, while both are in use.
          </EmptyState>
        )}
      </Section>
      {jobs.length > 1 && (
        <Section title="History">
          <DataTable
            label="Verifications"
            rows={jobs}
            columns={[
              { title: 'Run', cell: (job) => <TextLink href={`?run=${job.id}`}>{JOB_TITLES[job.kind]}</TextLink> },
              { title: 'Outcome', cell: ({ state }) => <JobBadge state={state} /> },
              { title: 'Started (UTC)', cell: ({ startedAt }) => <Time iso={startedAt} /> },
              { title: 'By', fills: true, cell: (job) => job.actor },
              {
                title: 'Duration',
                numeric: true,
                cell: ({ startedAt, endedAt }) =>
                  endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt)),
              },
              {
                title: 'Differences',
                numeric: true,
                cell: ({ outcome }) =>
                  outcome && formatCount(outcome.tables.reduce((sum, table) => sum + differencesIn(table), 0)),
              },
            ]}
          />
        </Section>
      )}
    </>
  );
}
