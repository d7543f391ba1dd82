import { Plus, SearchX, Table2 } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { RegistrationStatus } from '@/components/badge';
import { LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Filters, SearchFilter, SelectFilter } from '@/components/filters';
import { capitalize, formatCount, withQuery } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { registrationPath } from '@/components/paths';
import { Time } from '@/components/time';
import { listGroupNames } from '@/server/control/views/groups';
import { listRegistrations } from '@/server/control/views/registrations';
import { hasRole } from '@/server/schemas/roles';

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
      <PageHeader
        title="Registrations"
        actions={
          hasRole(actor, 'dba') &&
          groups.length > 0 && (
            <LinkButton variant="primary" href={`/registrations/new${withQuery({ group })}`}>
              <Plus /> Add tables
            </LinkButton>
          )
        }
      >
        The tables whose changes are captured.
      </PageHeader>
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
            options={['part', 'full', 'none']}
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
                <TextLink href={registrationPath(id)} className="font-medium">
                  {table}
                </TextLink>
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
          <TextLink href="/registrations">Clear the filters</TextLink>
        </EmptyState>
      ) : (
        <EmptyState icon={Table2} title="No tables are registered">
          <p>
            Choose them as you <TextLink href="/setup">set up a flow</TextLink>.
          </p>
        </EmptyState>
      )}
    </>
  );
}
