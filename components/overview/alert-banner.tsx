import { AutoRefresh } from '@/components/auto-refresh';
import { TextLink } from '@/components/button';
import { Callout } from '@/components/callout';
import { plural } from '@/components/format';
import type { Actor } from '@/server/control/actor';
import { firingAlerts } from '@/server/control/alerts/views';

export async function AlertBanner({ actor }: { actor: Actor }) {
  const alerts = await firingAlerts(actor);
  return (
    <>
      <AutoRefresh everyMs={10_000} />
      {alerts[0] && (
        <Callout tone="warn">
          <p>
            <TextLink href="/alerts" className="font-semibold">
              {plural(alerts.length, 'alert')} firing.
            </TextLink>{' '}
            {alerts[0].message}
          </p>
        </Callout>
      )}
    </>
  );
}
