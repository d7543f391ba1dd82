import { Layers, Plus } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { AutoRefresh } from '@/components/auto-refresh';
import { LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { formatBytes, plural, withQuery } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { ConnectionName, workerColumns } from '@/components/workers/columns';
import type { WorkerStatus } from '@/server/control/status';
import { type Flow, listFlows } from '@/server/control/views/overview';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Groups' };

export default async function GroupsPage() {
  const actor = await requireActor();
  const flows = await listFlows(actor);
  const create = hasRole(actor, 'dba') && (
    <LinkButton variant="primary" href="/setup">
      <Plus /> New group
    </LinkButton>
  );
  return (
    <>
      <AutoRefresh />
      <PageHeader title="Groups" actions={flows.length > 0 && create}>
        A registration group is one source database, with the Logger that captures its changes.
      </PageHeader>
      {flows.length === 0 ? (
        <EmptyState icon={Layers} title="No groups yet">
          {create ? <div className="pt-2">{create}</div> : <p>A DBA or an Admin can add one.</p>}
        </EmptyState>
      ) : (
        <DataTable
          label="Groups"
          rows={flows.map((flow) => ({ ...flow, worker: flow.logger }))}
          columns={workerColumns<Flow & { worker: WorkerStatus }>([
            { title: 'Source', cell: ({ source }) => <ConnectionName connection={source} /> },
            {
              title: 'Captures',
              cell: ({ group, activeTables }) => (
                <TextLink href={`/registrations${withQuery({ group })}`}>{plural(activeTables, 'table')}</TextLink>
              ),
            },
            {
              title: 'Log',
              cell: ({ group, log }) => (
                <TextLink href={`/cdct${withQuery({ group })}`}>
                  {plural(log.files, 'file')}, {formatBytes(log.bytes)}
                </TextLink>
              ),
            },
          ])}
        />
      )}
    </>
  );
}
