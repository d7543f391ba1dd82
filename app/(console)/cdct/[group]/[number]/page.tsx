import { Search, SearchX } from 'lucide-react';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, readSegment, type SearchParams, wholeNumber } from '@/app/query';
import { LogFileState } from '@/components/badge';
import { LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Facts } from '@/components/facts';
import { Filters, SearchFilter } from '@/components/filters';
import { formatBytes, formatCount, withQuery } from '@/components/format';
import { PageHeader, Section } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { changesPath } from '@/components/paths';
import { Time } from '@/components/time';
import { SequenceToken, Token } from '@/components/token';
import { findLogFile } from '@/server/control/views/cdct';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Log file' };

interface Props {
  params: Promise<{ group: string; number: string }>;
  searchParams: SearchParams;
}

export default async function LogFilePage({ params, searchParams }: Props) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const { search } = query;
  const group = readSegment((await params).group);
  const number = wholeNumber((await params).number) ?? notFound();
  const file = (await findLogFile(actor, group, number, { search, page: wholeNumber(query.page) })) ?? notFound();
  const seesRows = hasRole(actor, 'dba');

  return (
    <>
      <PageHeader
        title={`File ${number} of ${group}`}
        parent={{ title: 'CDCT', href: `/cdct${withQuery({ group })}` }}
        badge={<LogFileState closed={file.closedAt !== null} />}
        actions={
          seesRows && (
            <LinkButton variant="primary" href={changesPath({ group, file: number })}>
              <Search /> Browse changes
            </LinkButton>
          )
        }
      />
      <Facts
        facts={{
          Changes: formatCount(file.changes),
          'Units of work': formatCount(file.uows),
          Size: formatBytes(file.bytes),
          'After sequence token': <SequenceToken value={file.startSequence} />,
          'Last sequence token': <SequenceToken value={file.endSequence} />,
          'Last restart token': <Token value={file.endRestart} />,
          'First commit (UTC)': <Time iso={file.firstCommitAt} />,
          'Last commit (UTC)': <Time iso={file.lastCommitAt} />,
          'Opened (UTC)': <Time iso={file.openedAt} />,
          ...(file.closedAt && { 'Closed (UTC)': <Time iso={file.closedAt} /> }),
        }}
      />
      <Section
        title="Changes by table"
        actions={
          file.changes > 0 && (
            <Filters>
              <SearchFilter label="Search tables" value={search} />
            </Filters>
          )
        }
      >
        {file.tables.total === 0 ? (
          <EmptyState icon={SearchX} heading="h3" title={search ? 'No table matches' : 'This file holds no changes'} />
        ) : (
          <DataTable
            label="Changes by table"
            rows={file.tables.items}
            footer={<PagePager page={file.tables} query={query} noun="table" />}
            columns={[
              {
                title: 'Table',
                cell: ({ table }) =>
                  seesRows ? (
                    <TextLink href={changesPath({ group, file: number, table })} className="font-medium">
                      {table}
                    </TextLink>
                  ) : (
                    <span className="font-medium">{table}</span>
                  ),
              },
              { title: 'Inserts', numeric: true, cell: ({ inserts }) => <Count value={inserts} /> },
              { title: 'Updates', numeric: true, cell: ({ updates }) => <Count value={updates} /> },
              { title: 'Deletes', numeric: true, cell: ({ deletes }) => <Count value={deletes} /> },
              { title: 'Truncates', numeric: true, cell: ({ truncates }) => <Count value={truncates} /> },
              { title: 'Total', numeric: true, cell: ({ changes }) => <Count value={changes} /> },
            ]}
          />
        )}
      </Section>
    </>
  );
}

function Count({ value }: { value: number }) {
  return <span className={value === 0 ? 'text-muted' : undefined}>{formatCount(value)}</span>;
}
