import { requireActor } from '@/app/auth';
import { LiveOverview } from '@/components/overview/live-overview';
import { listFlows } from '@/server/control/views/overview';

export const metadata = { title: 'Overview' };

export default async function OverviewPage() {
  return <LiveOverview initial={await listFlows(await requireActor())} />;
}
