import { LockKeyhole } from 'lucide-react';
import { redirect } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { LinkButton } from '@/components/button';
import { EmptyState } from '@/components/empty-state';
import { hasRole, isRole, ROLE_TITLES } from '@/server/schemas/roles';

export const metadata = { title: 'No access' };

export default async function NoAccessPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const { role = '' } = await readQuery(searchParams);
  if (!isRole(role) || hasRole(actor, role)) redirect('/');
  return (
    <EmptyState icon={LockKeyhole} title={`That page needs the ${ROLE_TITLES[role]} role`} heading="h1">
      <p>You have the {ROLE_TITLES[actor.role]} role. An Admin can change that.</p>
      <LinkButton href="/">Go to the overview</LinkButton>
    </EmptyState>
  );
}
