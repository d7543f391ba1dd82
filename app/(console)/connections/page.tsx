import { Plug } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { TextLink } from '@/components/button';
import { kindFacts, withoutScheme } from '@/components/connection-kinds';
import { ConnectionButtons, NewConnectionButton } from '@/components/connections/connection-buttons';
import { type Column, DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { PageHeader } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import { type ConnectionUse, listConnectionUses } from '@/server/control/views/definitions';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Connections' };

const usersOf = ({ groups, applications }: ConnectionUse) => [
  ...groups.map(({ name }) => ({ kind: 'logger', name })),
  ...applications,
];

const columns: Column<ConnectionUse>[] = [
  { title: 'Name', cell: ({ name }) => <span className="font-medium">{name}</span> },
  { title: 'Kind', cell: ({ kind }) => kindFacts(kind).title },
  { title: 'Address', cell: ({ address }) => <code className="text-xs">{withoutScheme(address)}</code> },
  {
    title: 'Used by',
    wraps: true,
    cell: (connection) => (
      <span className="flex flex-wrap gap-x-3">
        {usersOf(connection).map((user) => (
          <TextLink key={workerPath(user)} href={workerPath(user)}>
            {user.name}
          </TextLink>
        ))}
        {usersOf(connection).length === 0 && <span className="text-muted">Nothing</span>}
      </span>
    ),
  },
];

const buttons: Column<ConnectionUse> = {
  title: 'Actions',
  actions: true,
  cell: (row) => (
    <ConnectionButtons key={row.name} name={row.name} template={row.template!} used={usersOf(row).length > 0} />
  ),
};

export default async function ConnectionsPage() {
  const actor = await requireActor();
  const connections = await listConnectionUses(actor);
  const mayDefine = hasRole(actor, 'dba');
  return (
    <>
      <PageHeader
        title="Connections"
        actions={mayDefine && <NewConnectionButton taken={connections.map(({ name }) => name)} />}
      >
        How to reach each database, Kafka cluster and folder. Passwords are stored encrypted.
      </PageHeader>
      {connections.length === 0 ? (
        <EmptyState icon={Plug} title="No connections yet">
          <p>
            <TextLink href="/setup">Setting up a flow</TextLink> makes the two that it needs.
          </p>
        </EmptyState>
      ) : (
        <DataTable label="Connections" rows={connections} columns={mayDefine ? [...columns, buttons] : columns} />
      )}
    </>
  );
}
