import { SearchX, Table2 } from 'lucide-react';
import Link from 'next/link';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { RegistrationStatus } from '@/components/badge';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Filters, SearchFilter, SelectFilter } from '@/components/filters';
import { capitalize, formatCount } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { Time } from '@/components/time';
import { listGroupNames } from '@/server/control/views/groups';
import { listRegistrations } from '@/server/control/views/registrations';

export const metadata = { title: 'Registrations' };

export default async function RegistrationsPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const { search, group, status, condense } = query;
  const [groups, registrations] = await Promise.all([
    listGroupNames(actor),
    listRegistrations(actor, { search, group, status, condense, page: wholeNumber(query.page) }),
  ]);
  const filtered = Boolean(search ?? group ?? status ?? condense);

  return (
    <>
      <PageHeader title="Registrations">The tables whose changes are captured.</PageHeader>
      {(filtered || registrations.total > 0) && (
        <Filters>
          <SearchFilter label="Search tables" value={search} />
          <SelectFilter name="group" label="Group" value={group} options={groups} optional />
          <SelectFilter
            name="status"
            label="Status"
            value={status}
            options={['active', 'inactive', 'history']}
            optional
            capitalized
          />
          <SelectFilter
            name="condense"
            label="Condense"
            value={condense}
            options={['part', 'none']}
            optional
            capitalized
          />
        </Filters>
      )}
      {registrations.total > 0 ? (
        <DataTable
          label="Registrations"
          rows={registrations.items}
          footer={<PagePager page={registrations} query={query} noun="registration" />}
          columns={[
            {
              title: 'Table',
              cell: ({ id, table }) => (
                <Link href={`/registrations/${encodeURIComponent(id)}`} prefetch={false} className="link font-medium">
                  {table}
                </Link>
              ),
            },
            { title: 'Group', cell: (row) => row.group },
            { title: 'Status', cell: (row) => <RegistrationStatus status={row.status} /> },
            { title: 'Condense', cell: (row) => capitalize(row.condense) },
            {
              title: 'Columns',
              cell: ({ chosenColumns }) => (chosenColumns ? `${formatCount(chosenColumns.length)} chosen` : 'All'),
            },
            { title: 'Version', numeric: true, cell: (row) => row.latestVersion },
            { title: 'Maps', numeric: true, cell: (row) => row.mapCount },
            { title: 'Registered (UTC)', numeric: true, cell: (row) => <Time iso={row.createdAt} /> },
          ]}
        />
      ) : filtered ? (
        <EmptyState icon={SearchX} title="No registration matches">
          <Link href="/registrations" prefetch={false} className="link">
            Clear the filters
          </Link>
        </EmptyState>
      ) : (
        <EmptyState icon={Table2} title="No tables are registered">
          <p>
            List them under a group’s <code>tables</code> in <code>tailrace.yaml</code>, and run{' '}
            <code>tailrace apply</code>.
          </p>
        </EmptyState>
      )}
    </>
  );
}
