import { Server } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { capitalize, formatBytes, withQuery } from '@/components/format';
import { ForgetHost } from '@/components/hosts/forget-host';
import { PageHeader } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import { Time } from '@/components/time';
import { hasManyHosts } from '@/server/control/hosts/this-host';
import { type HostView, listHosts } from '@/server/control/hosts/views';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Hosts' };

const TONES = { running: 'good', stopped: 'neutral', lost: 'bad' } as const;

function Links({ links }: { links: [href: string, text: string][] }) {
  if (links.length === 0) return <span className="text-muted">None</span>;
  return (
    <span className="flex flex-wrap gap-x-3">
      {links.map(([href, text]) => (
        <TextLink key={href} href={href}>
          {text}
        </TextLink>
      ))}
    </span>
  );
}

const columns: Column<HostView>[] = [
  {
    title: 'Name',
    cell: ({ name, address }) => (
      <>
        <span className="font-medium">{name}</span>
        {address && <code className="block text-xs text-muted">{address}</code>}
      </>
    ),
  },
  {
    title: 'State',
    cell: ({ state }) => (
      <Badge tone={TONES[state]} dot>
        {capitalize(state)}
      </Badge>
    ),
  },
  {
    title: 'Since (UTC)',
    cell: ({ state, startedAt, seenAt }) => <Time iso={state === 'running' ? startedAt : seenAt} />,
  },
  { title: 'Release', cell: ({ version }) => version },
  {
    title: 'Workers',
    fills: true,
    cell: ({ workers }) => (
      <Links
        links={workers.map((worker) => [
          workerPath(worker),
          worker.kind === 'logger' ? `${worker.name} Logger` : worker.name,
        ])}
      />
    ),
  },
  {
    title: 'Log files',
    cell: ({ logs, sharesLogsWith }) => (
      <>
        <Links links={logs.map((group) => [`/cdct${withQuery({ group })}`, group])} />
        {sharesLogsWith.length > 0 && (
          <span className="block text-xs text-muted">Shared with {sharesLogsWith.join(', ')}</span>
        )}
      </>
    ),
  },
  { title: 'Free disk', numeric: true, cell: ({ freeBytes }) => formatBytes(freeBytes) },
];

const buttons: Column<HostView> = {
  title: 'Actions',
  actions: true,
  cell: ({ name, state }) => state !== 'running' && <ForgetHost key={name} name={name} />,
};

export default async function HostsPage() {
  const actor = await requireActor();
  const hosts = await listHosts(actor);
  const mayForget = hasRole(actor, 'dba') && hosts.some(({ state }) => state !== 'running');
  const footer = !hasManyHosts() && 'To add hosts, keep the metadata in PostgreSQL and give each the same secret key.';
  return (
    <>
      <AutoRefresh />
      <PageHeader title="Hosts">Where the Listeners, their workers and the log files are.</PageHeader>
      {hosts.length === 0 ? (
        <EmptyState icon={Server} title="No Listener has run yet">
          <p>
            A host is listed once <code>tailrace start</code> runs on it.
          </p>
        </EmptyState>
      ) : (
        <DataTable label="Hosts" rows={hosts} columns={mayForget ? [...columns, buttons] : columns} footer={footer} />
      )}
    </>
  );
}
