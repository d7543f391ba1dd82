'use client';

import { RotateCw } from 'lucide-react';
import type { ReactNode } from 'react';
import { Badge } from '@/components/badge';
import { Button } from '@/components/button';
import { Callout, ProblemNote } from '@/components/callout';
import { Dialog } from '@/components/dialog';
import { capitalize, formatCount } from '@/components/format';
import { useAction } from '@/components/use-action';
import { useRequest } from '@/components/use-request';
import { Waiting } from '@/components/waiting';
import type { Change, Plan } from '@/server/control/config/changes';
import { anyFailed, CheckList } from './check-list';

/** Plans a change, or with `dryRun` false, makes it. */
export type Proposal = (dryRun: boolean) => Promise<Plan>;

interface Props {
  proposal: Proposal;
  submit?: string;
  onApplied: () => void;
  /** Beside the other buttons. */
  buttons?: ReactNode;
}

/** What a change would do and whether the servers are ready for it, with the button that makes it. */
export function PlanReview({ proposal, submit = 'Apply', onApplied, buttons }: Props) {
  const { data: plan, problem, pending, again } = useRequest(() => proposal(true));
  const applying = useAction();
  const removes = plan?.changes.some(({ action }) => action === 'remove');
  return (
    <div className="space-y-3">
      {!plan && !problem && <Waiting>Checking with the servers…</Waiting>}
      {plan && <ChangeSummary changes={plan.changes} />}
      {plan && <CheckList checks={plan.checks} />}
      <ProblemNote problem={problem ?? applying.problem} />
      <div className="flex flex-wrap justify-end gap-2 pt-2">
        {buttons}
        <Button pending={pending} onClick={again}>
          <RotateCw /> Check again
        </Button>
        <Button
          variant={removes ? 'danger' : 'primary'}
          disabled={pending || !plan || anyFailed(plan.checks)}
          pending={applying.pending}
          onClick={() => applying.run(() => proposal(false).then(onApplied))}
        >
          {submit}
        </Button>
      </div>
    </div>
  );
}

export function ReviewDialog({
  title,
  note,
  onClose,
  onApplied,
  ...review
}: Omit<Props, 'onApplied'> & { title: string; note?: string; onClose: () => void; onApplied?: () => void }) {
  return (
    <Dialog wide title={title} onClose={onClose}>
      {note && <Callout tone="warn">{note}</Callout>}
      <PlanReview
        {...review}
        buttons={<Button onClick={onClose}>Cancel</Button>}
        onApplied={() => {
          onClose();
          onApplied?.();
        }}
      />
    </Dialog>
  );
}

const tones = { create: 'good', update: 'accent', remove: 'bad', keep: 'neutral' } as const;
const NAMED_AT_MOST = 6;

function ChangeSummary({ changes }: { changes: Change[] }) {
  const alike = new Map<string, Change[]>();
  for (const change of changes.filter(({ action }) => action !== 'keep')) {
    const key = `${change.action} ${change.kind} ${change.kind === 'registration' ? change.detail : change.name}`;
    (alike.get(key) ?? alike.set(key, []).get(key)!).push(change);
  }
  if (alike.size === 0) return <Callout>Nothing would change.</Callout>;
  return (
    <ul aria-label="Planned changes" className="panel divide-y">
      {[...alike].map(([key, some]) => {
        const { action, kind, detail } = some[0]!;
        // Whatever is removed is named, however much it is.
        const named = action === 'remove' ? some : some.slice(0, NAMED_AT_MOST);
        return (
          <li key={key} className="grid grid-cols-[4.25rem_7.5rem_minmax(0,1fr)] gap-x-2 px-3 py-2">
            <span>
              <Badge tone={tones[action]}>{capitalize(action)}</Badge>
            </span>
            <span className="text-muted">
              {some.length > 1 ? `${formatCount(some.length)} ${kind}s` : capitalize(kind)}
            </span>
            <span className="wrap-anywhere">
              <span className="font-medium">{named.map(({ name }) => name).join(', ')}</span>
              {some.length > named.length && ` and ${formatCount(some.length - named.length)} more`}
              {detail && <span className="ml-2 text-muted">{detail}</span>}
            </span>
          </li>
        );
      })}
    </ul>
  );
}
