'use client';

import { RotateCw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { TextField } from '@/components/fields';
import { anyFailed, CheckList } from '@/components/plans/check-list';
import { useSettled } from '@/components/settings/use-settled';
import { useRequest } from '@/components/use-request';
import { Waiting } from '@/components/waiting';
import type { Picked } from './connection-step';

interface Props {
  source: Picked;
  publication: string;
  buttons: ReactNode;
  onDone: (publication: string) => void;
}

export function ChecksStep({ source: { name, kind }, publication: initial, buttons, onDone }: Props) {
  const [typed, setTyped] = useState(initial);
  const publication = useSettled(typed.trim());
  const { data, problem, pending, again } = useRequest(
    (signal) => api('GET /connections/{name}/checks', { name, publication: publication || undefined }, signal),
    publication,
  );
  const ready = data && !anyFailed(data.checks) && !pending && publication === typed.trim();
  const lacksPublication = data?.checks.some(
    (check) => check.result === 'failed' && check.name.includes('publication'),
  );
  return (
    <div className="space-y-4">
      {!data && !problem && <Waiting>Checking {name}…</Waiting>}
      <ProblemNote problem={problem} />
      {data && <CheckList unfolded checks={data.checks} />}
      {kind === 'postgres' && (lacksPublication || typed !== '' || publication !== '') && (
        <TextField
          label="Or use a DBA’s publication"
          hint="Tailrace then makes none, and leaves that one alone."
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      )}
      <div className="flex justify-end gap-2 pt-1">
        {buttons}
        <Button pending={pending} onClick={again}>
          <RotateCw /> Check again
        </Button>
        <Button variant="primary" disabled={!ready} onClick={() => onDone(publication)}>
          Continue
        </Button>
      </div>
    </div>
  );
}
