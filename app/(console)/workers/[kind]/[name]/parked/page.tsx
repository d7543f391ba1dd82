import { CircleCheck } from 'lucide-react';
import { notFound } from 'next/navigation';
import { readQuery, wholeNumber } from '@/app/query';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { ProblemNote } from '@/components/callout';
import { EmptyState } from '@/components/empty-state';
import { Section } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { ParkedButtons } from '@/components/schema-changes/parked-buttons';
import { ParkedList } from '@/components/schema-changes/parked-list';
import { WorkerHeader } from '@/components/workers/worker-header';
import { listParkedRows } from '@/server/control/parked-rows';
import { toProblem } from '@/server/errors';

export const generateMetadata = workerTitle;

export default async function ParkedRowsPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props, 'dba');
  const { kind, name } = view.worker;
  if (kind !== 'extraction') notFound();
  const query = await readQuery(props.searchParams);
  const found = await listParkedRows(actor, name, wholeNumber(query.page)).catch(toProblem);
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Parked rows" />
      {'code' in found ? (
        <ProblemNote problem={found} />
      ) : found.total === 0 ? (
        <EmptyState icon={CircleCheck} title="No row is parked">
          <p>
            With <code>refusedRows: park</code>, a row that the target refuses waits here while the rest flows.
          </p>
        </EmptyState>
      ) : (
        <Section
          title="Refused by the target"
          note="Later changes to these rows wait with them."
          actions={<ParkedButtons name={name} />}
        >
          <ParkedList name={name} rows={found.items} footer={<PagePager page={found} query={query} noun="row" />} />
        </Section>
      )}
    </>
  );
}
