import { requireActor } from '@/app/auth';
import { cursorOf, readQuery, type SearchParams } from '@/app/query';
import { FiringAlerts, ResolvedAlerts } from '@/components/alerts/alert-lists';
import { ChannelEditor, EditLimits, RemoveChannel, TestChannel } from '@/components/alerts/alert-settings';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { Callout } from '@/components/callout';
import { DataTable } from '@/components/data-table';
import { capitalize, formatCount } from '@/components/format';
import { PageHeader, Section } from '@/components/page-header';
import { alertSettings, firingAlerts, resolvedAlerts } from '@/server/control/alerts/views';
import { type AlertLimits, type Condition, CONDITIONS, conditions } from '@/server/schemas/alerts';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Alerts' };

function rulesOf({ stoppedSeconds, lagSeconds, expiryHours, diskFreePercent }: AlertLimits): Record<Condition, string> {
  return {
    'worker-stopped': `A worker that is not in batch mode has failed, or has been down for ${formatCount(stoppedSeconds)} s.`,
    lag: `A worker is more than ${lagSeconds} s behind its source.`,
    'run-failed': 'A workflow’s last run failed.',
    'run-missed': 'A scheduled run is more than a minute late.',
    'source-log-retained': 'A source keeps more log for a reader than its group’s budget.',
    'source-log-expiring': `A source drops needed log within ${expiryHours} h, or over half its size limit is used.`,
    'log-expiring': `Retention deletes unread files within ${expiryHours} h, or they fill three quarters of its size limit.`,
    'low-disk': `The disk of the log files has less than ${diskFreePercent}% free.`,
    'decision-needed': 'A schema change waits for approval, or a target has parked rows.',
    'archive-failing': 'Closed log files cannot be copied to their group’s archive.',
    'host-lost': `Another host’s Listener has been silent for ${formatCount(stoppedSeconds)} s.`,
  };
}

export default async function AlertsPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const [firing, resolved, { limits, channels }] = await Promise.all([
    firingAlerts(actor),
    resolvedAlerts(actor, cursorOf(query)),
    alertSettings(actor),
  ]);
  const isAdmin = hasRole(actor, 'admin');
  const rules = rulesOf(limits);

  return (
    <>
      <AutoRefresh everyMs={3000} />
      <PageHeader title="Alerts" badge={firing.length > 0 && <Badge tone="bad">{firing.length} firing</Badge>}>
        Checked every 10 seconds. An alert resolves by itself, and never holds row data.
      </PageHeader>
      {firing.length > 0 ? <FiringAlerts alerts={firing} /> : <Callout tone="good">No alert is firing.</Callout>}
      <Section title="Channels" actions={isAdmin && <ChannelEditor takenNames={channels.map(({ name }) => name)} />}>
        {channels.length === 0 ? (
          <p className="panel px-4 py-3 text-muted">
            Alerts are only shown here. {isAdmin ? 'Add' : 'An Admin can add'} a webhook or an e-mail address to be
            told.
          </p>
        ) : (
          <DataTable
            label="Alert channels"
            rows={channels}
            columns={[
              { title: 'Name', cell: ({ name }) => <span className="font-medium">{name}</span> },
              { title: 'Kind', cell: ({ kind }) => capitalize(kind) },
              { title: 'Sent to', fills: true, cell: ({ address }) => address },
              {
                title: 'Actions',
                actions: true,
                cell: (channel) => (
                  <div key={channel.name} className="flex justify-end gap-1">
                    {isAdmin && <ChannelEditor channel={channel} />}
                    {isAdmin && <RemoveChannel name={channel.name} />}
                    {hasRole(actor, 'operator') && <TestChannel name={channel.name} />}
                  </div>
                ),
              },
            ]}
          />
        )}
      </Section>
      <Section title="Conditions" actions={isAdmin && <EditLimits limits={limits} />}>
        <DataTable
          label="Alert conditions"
          rows={conditions}
          columns={[
            { title: 'Condition', cell: (condition) => <span className="font-medium">{CONDITIONS[condition]}</span> },
            {
              title: 'Fires when',
              fills: true,
              cell: (condition) => (
                <>
                  {rules[condition]} {limits.mute.includes(condition) && <Badge tone="warn">Not sent</Badge>}
                </>
              ),
            },
          ]}
        />
      </Section>
      {resolved.items.length > 0 && (
        <Section title="Resolved" note="Kept for 90 days.">
          <ResolvedAlerts alerts={resolved} query={query} />
        </Section>
      )}
    </>
  );
}
