import { notFound, redirect } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { Filters, SelectFilter } from '@/components/filters';
import { PageHeader } from '@/components/page-header';
import { AddTables } from '@/components/registrations/add-tables';
import { qualifiedName } from '@/server/changes/table';
import { listGroupTables } from '@/server/control/views/definitions';
import { listGroupNames } from '@/server/control/views/groups';
import { findWorker } from '@/server/control/views/worker';

export const metadata = { title: 'Add tables' };

export default async function AddTablesPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor('dba');
  const groups = await listGroupNames(actor);
  const group = (await readQuery(searchParams)).group ?? groups[0] ?? redirect('/setup');
  const { connection } = (await findWorker(actor, 'logger', group)) ?? notFound();
  const registered = (await listGroupTables(actor, group)).map(qualifiedName);
  return (
    <div className="max-w-3xl space-y-5">
      <PageHeader
        title="Add tables"
        parent={{ title: 'Registrations', href: '/registrations' }}
        actions={
          <Filters>
            <SelectFilter name="group" label="Group" value={group} options={groups} />
          </Filters>
        }
      >
        The tables of {connection.name} that the group does not capture yet. Capture goes on while they are added.
      </PageHeader>
      <AddTables key={group} group={group} connection={connection} registered={registered} />
    </div>
  );
}
