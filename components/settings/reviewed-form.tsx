'use client';

import { type ReactNode, useState } from 'react';
import { Button } from '@/components/button';
import { BareForm } from '@/components/form';
import { type Proposal, ReviewDialog } from '@/components/plans/plan-review';

interface Props {
  title: string;
  changed: boolean;
  proposal: Proposal;
  /** Shown in the review, as a warning. */
  note?: string;
  onApplied?: () => void;
  children: ReactNode;
}

/** A form whose changes are reviewed before they are saved. */
export function ReviewedForm({ title, changed, proposal, note, onApplied, children }: Props) {
  const [stage, setStage] = useState<'editing' | 'reviewing' | 'saved'>('editing');
  return (
    <>
      <BareForm className="space-y-5" onSubmit={() => setStage('reviewing')}>
        {children}
        <div
          className={`flex items-center justify-end gap-3 ${changed ? 'panel sticky bottom-3 py-2 pr-2 pl-4 shadow-lg' : ''}`}
        >
          <p role="status" className={changed ? 'mr-auto font-medium' : 'text-muted'}>
            {changed ? 'There are unsaved changes.' : stage === 'saved' && 'Saved.'}
          </p>
          <Button type="submit" variant="primary" disabled={!changed}>
            Review and save
          </Button>
        </div>
      </BareForm>
      {stage === 'reviewing' && (
        <ReviewDialog
          title={title}
          note={note}
          submit="Save"
          proposal={proposal}
          onClose={() => setStage('editing')}
          onApplied={() => {
            setStage('saved');
            onApplied?.();
          }}
        />
      )}
    </>
  );
}
