import { notFound } from 'next/navigation';
import { readQuery, wholeNumber } from '@/app/query';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { TextLink } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { DataTable } from '@/components/data-table';
import { ImportTable } from '@/components/mappings/import-table';
import { MappingEditor } from '@/components/mappings/mapping-editor';
import { STYLE_NAMES, summarizeColumns } from '@/components/mappings/summary';
import { PageHeader, Section } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { mappingsPath } from '@/components/paths';
import { WorkerHeader } from '@/components/workers/worker-header';
import { describeMapping, listMappings } from '@/server/control/mappings/views';
import { pageOf } from '@/server/control/views/paging';
import { findWorker } from '@/server/control/views/worker';
import { toProblem } from '@/server/errors';

export const generateMetadata = workerTitle;

const quiet = (text: string) => <span className="text-muted">{text}</span>;

export default async function MappingsPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props, 'dba');
  const { group } = view;
  const worker = { kind: view.worker.kind, name: view.worker.name };
  if (worker.kind === 'logger') notFound();
  const query = await readQuery(props.searchParams);
  const { connection: source } = (await findWorker(actor, 'logger', group)) ?? notFound();

  if (query.table !== undefined) {
    const detail = await describeMapping(actor, worker.name, query.table).catch(toProblem);
    return (
      <>
        <PageHeader title={`Mapping of ${query.table}`} parent={{ title: worker.name, href: mappingsPath(worker) }}>
          How its rows reach {view.connection.address}, in loads and in the stream.
        </PageHeader>
        {'code' in detail ? (
          <ProblemNote problem={detail} />
        ) : (
          <MappingEditor key={detail.table} worker={worker} group={group} sourceKind={source.kind} detail={detail} />
        )}
      </>
    );
  }

  const mappings = await listMappings(actor, worker.name);
  const page = pageOf(mappings, wholeNumber(query.page));
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Mappings" />
      <Section
        title="Mappings"
        note="Open a table to rename, cast, compute, filter or mask what it delivers."
        actions={<ImportTable worker={worker} source={source.name} delivered={mappings.map(({ table }) => table)} />}
      >
        <DataTable
          label="Mappings"
          rows={page.items}
          columns={[
            { title: 'Table', cell: ({ table }) => <TextLink href={mappingsPath(worker, table)}>{table}</TextLink> },
            { title: 'Extraction map', cell: ({ mapping }) => mapping.map },
            { title: 'Target name', cell: ({ mapping }) => mapping.targetName ?? quiet('The same') },
            { title: 'Style', cell: ({ mapping }) => STYLE_NAMES[mapping.style ?? 'mirror'] },
            { title: 'Columns', cell: ({ mapping }) => summarizeColumns(mapping) || quiet('As they are') },
            {
              title: 'Rows',
              fills: true,
              cell: ({ mapping: { filter } }) =>
                filter ? <code className="text-xs wrap-anywhere">{filter}</code> : quiet('All'),
            },
          ]}
          footer={<PagePager page={page} query={query} noun="table" />}
        />
      </Section>
    </>
  );
}
