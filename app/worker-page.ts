import { notFound } from 'next/navigation';
import { findWorker } from '@/server/control/views/worker';
import type { Role } from '@/server/schemas/roles';
import { requireActor } from './auth';
import { readSegment, type SearchParams } from './query';

export interface WorkerPageProps {
  params: Promise<{ kind: string; name: string }>;
  searchParams: SearchParams;
}

export async function workerTitle({ params }: WorkerPageProps) {
  return { title: readSegment((await params).name) };
}

/** Each of a worker's pages starts with this. */
export async function openWorkerPage({ params }: WorkerPageProps, least?: Role) {
  const actor = await requireActor(least);
  const { kind, name } = await params;
  return { actor, view: (await findWorker(actor, kind, readSegment(name))) ?? notFound() };
}
