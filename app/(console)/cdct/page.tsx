import { Files, Search } from 'lucide-react';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { cursorOf, readQuery, type SearchParams } from '@/app/query';
import { apiUrl } from '@/components/api';
import { AutoRefresh } from '@/components/auto-refresh';
import { LogFileState } from '@/components/badge';
import { DownloadButton, LinkButton, TextLink } from '@/components/button';
import { Timeline } from '@/components/cdct/timeline';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Figures } from '@/components/facts';
import { Filters, SelectFilter } from '@/components/filters';
import { formatBytes, formatCount } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { SlicePager } from '@/components/pager';
import { changesPath, logFilePath, workerPath } from '@/components/paths';
import { Time } from '@/components/time';
import { SequenceToken } from '@/components/token';
import { readCdct } from '@/server/control/views/cdct';
import { listGroupNames } from '@/server/control/views/groups';
import { hasRole } from '@/server/schemas/roles';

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
            Once a <TextLink href="/setup">flow is set up</TextLink>, its Logger’s files are listed here.
          </p>
        </EmptyState>
      </>
    );
  }
  if (!groups.includes(group)) notFound();
  const { totals, files } = await readCdct(actor, group, cursorOf(query));

  return (
    <>
      <PageHeader
        title="CDCT"
        actions={
          <>
            <Filters>
              <SelectFilter name="group" label="Group" value={group} options={groups} />
            </Filters>
            {hasRole(actor, 'dba') && (
              <>
                <DownloadButton href={apiUrl('GET /groups/{name}/dump', { name: group })}>Dump as JSON</DownloadButton>
                <LinkButton href={changesPath({ group })}>
                  <Search /> Search changes
                </LinkButton>
              </>
            )}
          </>
        }
      >
        {description}
      </PageHeader>
      <AutoRefresh />
      {files.items.length === 0 ? (
        <EmptyState icon={Files} title="No log files yet">
          <p>
            The first appears once{' '}
            <TextLink href={workerPath({ kind: 'logger', name: group })}>this group’s Logger</TextLink> has run.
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
          <Timeline group={group} files={files.items} />
          <DataTable
            label="Log files"
            rows={files.items}
            footer={(files.newer ?? files.older) && <SlicePager slice={files} query={query} />}
            columns={[
              {
                title: 'File',
                cell: ({ number }) => (
                  <TextLink href={logFilePath(group, number)} className="font-medium tabular-nums">
                    File {number}
                  </TextLink>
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
