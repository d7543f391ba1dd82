import { CircleAlert } from 'lucide-react';
import type { Query } from '@/app/query';
import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { Fix } from '@/components/fix';
import { formatDuration } from '@/components/format';
import { SlicePager } from '@/components/pager';
import { workerPath, workflowPath } from '@/components/paths';
import { Time } from '@/components/time';
import type { AlertView } from '@/server/control/alerts/views';
import type { Slice } from '@/server/control/views/paging';
import { CONDITIONS } from '@/server/schemas/alerts';

function Subject({ subject }: { subject: string }) {
  const [kind, name] = subject.split(' ') as [string, string];
  const href = kind === 'host' ? '/hosts' : kind === 'workflow' ? workflowPath(name) : workerPath({ kind, name });
  return <TextLink href={href}>{subject}</TextLink>;
}

export function FiringAlerts({ alerts }: { alerts: AlertView[] }) {
  return (
    <ul aria-label="Firing" className="panel divide-y">
      {alerts.map(({ id, condition, subject, message, fix, firedAt, channels }) => (
        <li key={id} className="flex gap-3 px-4 py-3">
          <CircleAlert className="icon mt-0.5 text-bad" />
          <div className="min-w-0 flex-1 space-y-1 wrap-anywhere">
            <div className="flex flex-wrap items-baseline gap-x-3">
              <h2 className="font-semibold">{CONDITIONS[condition]}</h2>
              <Subject subject={subject} />
              <span className="ml-auto text-muted">
                Since <Time iso={firedAt} /> UTC
              </span>
            </div>
            <p>{message}</p>
            {fix && (
              <div className="text-muted">
                <Fix text={fix} />
              </div>
            )}
            {channels.map(
              ({ name, state, error }) =>
                error && (
                  <p key={name} className="text-warn">
                    Not sent to {name}. {error} {state === 'waiting' && 'Trying again.'}
                  </p>
                ),
            )}
            {channels.some(({ state }) => state === 'sent') && (
              <div className="flex flex-wrap gap-1.5 pt-0.5">
                {channels.map(({ name, state }) => state === 'sent' && <Badge key={name}>Sent to {name}</Badge>)}
              </div>
            )}
          </div>
        </li>
      ))}
    </ul>
  );
}

export function ResolvedAlerts({ alerts, query }: { alerts: Slice<AlertView>; query: Query }) {
  return (
    <DataTable
      label="Resolved alerts"
      rows={alerts.items}
      footer={(alerts.newer || alerts.older) && <SlicePager slice={alerts} query={query} />}
      columns={[
        { title: 'Fired (UTC)', cell: ({ firedAt }) => <Time iso={firedAt} /> },
        {
          title: 'Lasted',
          numeric: true,
          cell: ({ firedAt, resolvedAt }) => formatDuration(Date.parse(resolvedAt!) - Date.parse(firedAt)),
        },
        { title: 'Condition', cell: ({ condition }) => CONDITIONS[condition] },
        { title: 'Subject', cell: ({ subject }) => <Subject subject={subject} /> },
        { title: 'Message', fills: true, cell: ({ message }) => message },
      ]}
    />
  );
}
