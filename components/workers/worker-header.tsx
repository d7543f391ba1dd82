import { WorkerStateBadge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { capitalize, withQuery } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import { Tabs } from '@/components/tabs';
import type { Actor } from '@/server/control/actor';
import { hasManyHosts } from '@/server/control/hosts/this-host';
import type { WorkerView } from '@/server/control/views/worker';
import { hasRole } from '@/server/schemas/roles';
import { ReloadButton, RunButtons, WaitButton } from './worker-buttons';

export const WORKER_LISTS = {
  logger: { title: 'Groups', href: '/groups' },
  extraction: { title: 'Extractions', href: '/extractions' },
  publisher: { title: 'Publishers', href: '/publishers' },
};

/** The top of each of a worker's pages. `tab` is the title of the one in view. */
export function WorkerHeader({ actor, view, tab }: { actor: Actor; view: WorkerView; tab: string }) {
  const { worker, group, connection } = view;
  const { kind, name, mode } = worker;
  const path = workerPath(worker);
  const tabs = {
    Activity: path,
    ...(kind === 'logger' ? { Operations: `${path}/operations` } : { 'Restart control': `${path}/restart` }),
    ...(kind !== 'logger' && hasRole(actor, 'dba') && { Mappings: `${path}/mappings` }),
    ...(kind === 'extraction' && connection.kind !== 'file' && { Verify: `${path}/verify` }),
    ...(kind === 'extraction' &&
      connection.kind !== 'file' &&
      hasRole(actor, 'dba') && { 'Parked rows': `${path}/parked` }),
    ...(kind === 'publisher' && { Schemas: `${path}/schemas` }),
    ...(hasRole(actor, 'dba') && { Settings: `${path}/settings` }),
  };
  return (
    <>
      <PageHeader
        title={name}
        parent={WORKER_LISTS[kind]}
        badge={<WorkerStateBadge state={worker.state} />}
        actions={
          <>
            {kind !== 'logger' && worker.state === 'running' && <WaitButton name={name} />}
            {kind !== 'logger' && hasRole(actor, 'dba') && <ReloadButton name={name} />}
            {hasRole(actor, 'operator') && <RunButtons worker={worker} />}
          </>
        }
      >
        {kind === 'logger' ? (
          <>
            {capitalize(mode)} Logger of {connection.address} ·{' '}
            <TextLink href={`/registrations${withQuery({ group })}`}>Tables</TextLink> ·{' '}
            <TextLink href={`/cdct${withQuery({ group })}`}>Log files</TextLink>
          </>
        ) : (
          <>
            {capitalize(mode)} {kind} from{' '}
            <TextLink href={workerPath({ kind: 'logger', name: group })}>{group}</TextLink> to {connection.address} ·{' '}
            <TextLink href={`/tokens${withQuery({ application: name })}`}>Restart tokens</TextLink>
          </>
        )}
        {worker.host && hasManyHosts() && (
          <>
            {' '}
            · On <TextLink href="/hosts">{worker.host}</TextLink>
          </>
        )}
      </PageHeader>
      <Tabs label={name} current={tab} tabs={tabs} />
    </>
  );
}
