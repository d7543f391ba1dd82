import { Server } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { LinkButton } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { capitalize, formatBytes, withQuery } from '@/components/format';
import { ForgetHost } from '@/components/hosts/forget-host';
import { PageHeader } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import { Time } from '@/components/time';
import { hasManyHosts, hostName } from '@/server/control/hosts/this-host';
import { type HostView, listHosts } from '@/server/control/hosts/views';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Hosts' };

const TONES = { running: 'good', stopped: 'neutral', lost: 'bad' } as const;
const KINDS = { logger: 'Logger', extraction: 'extraction', publisher: 'publisher' };

/** Boxed, since names in a row of plain links run together. */
function Links({ links }: { links: { href: string; name: string; kind?: string }[] }) {
  if (links.length === 0) return <span className="text-muted">None</span>;
  return (
    <ul className="flex flex-wrap gap-1.5">
      {links.map(({ href, name, kind }) => (
        <li key={href} className="flex">
          <LinkButton small href={href}>
            {name} {kind && <span className="font-normal text-muted">{kind}</span>}
          </LinkButton>
        </li>
      ))}
    </ul>
  );
}

const columns: Column<HostView>[] = [
  {
    title: 'Name',
    cell: ({ name, address }) => (
      <>
        <span className="font-medium">{name}</span>{' '}
        {hasManyHosts() && name === hostName() && <Badge>This console</Badge>}
        {address && <code className="block text-xs/5 text-muted">{address}</code>}
      </>
    ),
  },
  {
    title: 'State, since (UTC)',
    cell: ({ state, startedAt, seenAt }) => (
      <>
        <Badge tone={TONES[state]} dot>
          {capitalize(state)}
        </Badge>
        <span className="block text-xs/5">
          <Time iso={state === 'running' ? startedAt : seenAt} />
        </span>
      </>
    ),
  },
  {
    title: 'Workers',
    fills: true,
    cell: ({ workers }) => (
      <Links
        links={workers.map((worker) => ({ href: workerPath(worker), name: worker.name, kind: KINDS[worker.kind] }))}
      />
    ),
  },
  {
    title: 'Log files of',
    cell: ({ logs, sharesLogsWith }) => (
      <div className="w-max max-w-48">
        <Links links={logs.map((group) => ({ href: `/cdct${withQuery({ group })}`, name: group }))} />
        {sharesLogsWith.length > 0 && (
          <p className="text-xs/5 whitespace-normal text-muted">Shared with {sharesLogsWith.join(', ')}</p>
        )}
      </div>
    ),
  },
  {
    title: 'Free disk',
    numeric: true,
    cell: ({ freeBytes, totalBytes }) => (
      <>
        {formatBytes(freeBytes)}
        <span className="block text-xs/5 text-muted">of {formatBytes(totalBytes)}</span>
      </>
    ),
  },
  { title: 'Release', cell: ({ version }) => version },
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
