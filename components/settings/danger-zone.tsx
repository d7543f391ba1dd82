'use client';

import { useRouter } from 'next/navigation';
import type { ReactNode } from 'react';
import { api } from '@/components/api';
import { FormDialog } from '@/components/dialog';
import { CheckboxField, TextField } from '@/components/fields';
import { Section } from '@/components/page-header';
import type { WorkerKind } from '@/server/schemas/activity';

export function DangerZone({ kind, name }: { kind: WorkerKind; name: string }) {
  const router = useRouter();
  const remove = async (force: boolean) => {
    await api(`DELETE /${kind === 'logger' ? 'group' : kind}s/{name}`, { name, force });
    router.push('/');
  };
  return (
    <Section title="Danger zone">
      <div className="panel divide-y">
        {kind === 'logger' && (
          <Danger
            name={name}
            verb="Cold start"
            act={(force) => api('POST /config/apply', { config: {}, coldStart: name, force })}
          >
            Deletes the log files, with any changes not yet delivered, and captures from now. The group’s targets must
            then be loaded again.
          </Danger>
        )}
        <Danger name={name} verb="Remove" act={remove}>
          {kind === 'logger'
            ? 'Ends capture, and deletes the log files and what Tailrace made on the source.'
            : 'Ends delivery and deletes the restart tokens. What was delivered stays in the target.'}
        </Danger>
      </div>
    </Section>
  );
}

interface DangerProps {
  name: string;
  verb: string;
  act: (force: boolean) => Promise<unknown>;
  children: ReactNode;
}

function Danger({ name, verb, act, children }: DangerProps) {
  return (
    <div className="flex items-center justify-between gap-6 px-4 py-3">
      <p className="text-muted">
        <span className="block font-medium text-ink">{verb}</span> {children}
      </p>
      <FormDialog
        label={<span className="text-bad">{verb}…</span>}
        title={`${verb} ${name}`}
        submit={verb}
        submitVariant="danger"
        onSubmit={({ typed = '', force }) => {
          if (typed.trim() !== name) throw new Error(`That is not “${name}”, so nothing was changed.`);
          return act(Boolean(force));
        }}
      >
        <p>{children}</p>
        <TextField name="typed" label={`Type ${name} to confirm`} required />
        <CheckboxField
          name="force"
          label="Go on if a server cannot be reached"
          hint="Only for one that is gone for good. What Tailrace made there stays behind."
        />
      </FormDialog>
    </div>
  );
}
