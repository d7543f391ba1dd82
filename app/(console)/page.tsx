import { requireActor } from '@/app/auth';
import { AlertBanner } from '@/components/overview/alert-banner';
import { LiveOverview } from '@/components/overview/live-overview';
import { listFlows } from '@/server/control/views/overview';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Overview' };

export default async function OverviewPage() {
  const actor = await requireActor();
  return (
    <LiveOverview
      initial={await listFlows(actor)}
      banner={<AlertBanner actor={actor} />}
      mayDefine={hasRole(actor, 'dba')}
    />
  );
}
