import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { Filters, SelectFilter } from '@/components/filters';
import { PageHeader } from '@/components/page-header';
import { applicationFields } from '@/components/settings/field-specs';
import { Wizard } from '@/components/setup/wizard';
import { listConnectionUses, listGroupTables } from '@/server/control/views/definitions';

export const metadata = { title: 'New flow' };

export default async function SetupPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor('dba');
  const { group, kind } = await readQuery(searchParams);
  const connections = await listConnectionUses(actor);
  const namesOf = (key: 'groups' | 'applications') =>
    connections.flatMap((connection) => connection[key].map(({ name }) => name));
  const taken = { groups: namesOf('groups'), applications: namesOf('applications') };
  if (group !== undefined && !taken.groups.includes(group)) notFound();
  return (
    <div className="mx-auto max-w-3xl space-y-5">
      <PageHeader
        title={group ? 'Add a target' : 'New flow'}
        actions={
          group && (
            <Filters keep={{ kind }}>
              <SelectFilter name="group" label="Group" value={group} options={taken.groups} />
            </Filters>
          )
        }
      />
      <Wizard
        key={group}
        connections={connections.map(({ name, kind }) => ({ name, kind }))}
        taken={taken}
        fields={applicationFields}
        existing={group ? { name: group, tables: await listGroupTables(actor, group) } : undefined}
        targetKind={kind === 'publisher' ? 'kafka' : undefined}
      />
    </div>
  );
}
