import { Files } from 'lucide-react';
import Link from 'next/link';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { LogFileState } from '@/components/badge';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Figures } from '@/components/facts';
import { Filters, SelectFilter } from '@/components/filters';
import { formatBytes, formatCount } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { SlicePager } from '@/components/pager';
import { Time } from '@/components/time';
import { SequenceToken } from '@/components/token';
import { readCdct } from '@/server/control/views/cdct';
import { listGroupNames } from '@/server/control/views/groups';

export const metadata = { title: 'CDCT' };

const description = 'The catalogue of each Logger’s log files.';

export default async function CdctPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const groups = await listGroupNames(actor);
  const group = query.group ?? groups[0];
  if (group === undefined) {
    return (
      <>
        <PageHeader title="CDCT">{description}</PageHeader>
        <EmptyState icon={Files} title="No log files yet">
          <p>
            Add a group to <code>tailrace.yaml</code> and run <code>tailrace apply</code>. Its Logger’s files will be
            listed here.
          </p>
        </EmptyState>
      </>
    );
  }
  if (!groups.includes(group)) notFound();
  const cursor = { before: wholeNumber(query.before), after: wholeNumber(query.after) };
  const { totals, files } = await readCdct(actor, group, cursor);

  return (
    <>
      <PageHeader
        title="CDCT"
        actions={
          <Filters>
            <SelectFilter name="group" label="Group" value={group} options={groups} />
          </Filters>
        }
      >
        {description}
      </PageHeader>
      {files.items.length === 0 ? (
        <EmptyState icon={Files} title="No log files yet">
          <p>
            The first appears once this group’s Logger has run, under <code>tailrace start</code> or{' '}
            <code>tailrace logger run {group}</code>.
          </p>
        </EmptyState>
      ) : (
        <>
          <Figures
            figures={{
              'Log files': formatCount(totals.files),
              Size: formatBytes(totals.bytes),
              Changes: formatCount(totals.changes),
              'Units of work': formatCount(totals.uows),
            }}
          />
          <DataTable
            label="Log files"
            rows={files.items}
            footer={(files.newer ?? files.older) && <SlicePager slice={files} query={query} />}
            columns={[
              {
                title: 'File',
                cell: ({ number }) => (
                  <Link
                    href={`/cdct/${encodeURIComponent(group)}/${number}`}
                    prefetch={false}
                    className="link font-medium tabular-nums"
                  >
                    File {number}
                  </Link>
                ),
              },
              { title: 'State', cell: (file) => <LogFileState closed={file.closedAt !== null} /> },
              { title: 'First commit (UTC)', cell: (file) => <Time iso={file.firstCommitAt} /> },
              { title: 'Last commit (UTC)', cell: (file) => <Time iso={file.lastCommitAt} /> },
              { title: 'Last sequence token', cell: (file) => <SequenceToken value={file.endSequence} /> },
              { title: 'Changes', numeric: true, cell: (file) => formatCount(file.changes) },
              { title: 'UOWs', numeric: true, cell: (file) => formatCount(file.uows) },
              { title: 'Size', numeric: true, cell: (file) => formatBytes(file.bytes) },
            ]}
          />
        </>
      )}
    </>
  );
}
