import { notFound } from 'next/navigation';
import { readQuery } from '@/app/query';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { TokenMove } from '@/components/operations/token-move';
import { TokenTools } from '@/components/operations/token-tools';
import { WorkerHeader } from '@/components/workers/worker-header';
import { hasRole } from '@/server/schemas/roles';

export const generateMetadata = workerTitle;

export default async function RestartPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props);
  const { kind, name } = view.worker;
  if (kind === 'logger') notFound();
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Restart control" />
      {hasRole(actor, 'dba') && <TokenMove name={name} entry={(await readQuery(props.searchParams)).entry} />}
      <TokenTools name={name} group={view.group} operator={hasRole(actor, 'operator')} />
    </>
  );
}
