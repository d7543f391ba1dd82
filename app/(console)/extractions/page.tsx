import { requireActor } from '@/app/auth';
import { ApplicationList } from '@/components/workers/application-list';
import { listFlows } from '@/server/control/views/overview';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Extractions' };

export default async function ExtractionsPage() {
  const actor = await requireActor();
  return <ApplicationList kind="extraction" flows={await listFlows(actor)} mayDefine={hasRole(actor, 'dba')} />;
}
