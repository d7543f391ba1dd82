'use client';

import { useRouter } from 'next/navigation';
import type { ReactNode } from 'react';
import { api } from '@/components/api';
import { FormDialog } from '@/components/dialog';
import { CheckboxField, TextField } from '@/components/fields';
import { Tool, Tools } from '@/components/operations/tool';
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
      <Tools>
        {kind === 'logger' && (
          <Danger
            name={name}
            verb="Cold start"
            act={(force, { password }) =>
              api('POST /groups/{name}/cold-start', { name, force, password: password || undefined })
            }
            fields={
              <TextField
                name="password"
                label="New log password (optional)"
                type="password"
                autoComplete="new-password"
                hint="Encrypts the new log files. Without it, encryption stays as it is."
              />
            }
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
      </Tools>
    </Section>
  );
}

interface DangerProps {
  name: string;
  verb: string;
  act: (force: boolean, values: Record<string, string>) => Promise<unknown>;
  fields?: ReactNode;
  children: ReactNode;
}

function Danger({ name, verb, act, fields, children }: DangerProps) {
  return (
    <Tool
      title={verb}
      button={
        <FormDialog
          label={<span className="text-bad">{verb}…</span>}
          title={`${verb} ${name}`}
          submit={verb}
          submitVariant="danger"
          onSubmit={({ typed = '', force, ...values }) => {
            if (typed.trim() !== name) throw new Error(`That is not “${name}”, so nothing was changed.`);
            return act(Boolean(force), values);
          }}
        >
          <p>{children}</p>
          <TextField name="typed" label={`Type ${name} to confirm`} required />
          {fields}
          <CheckboxField
            name="force"
            label="Go on if a server cannot be reached"
            hint="Only for one that is gone for good. What Tailrace made there stays behind."
          />
        </FormDialog>
      }
    >
      {children}
    </Tool>
  );
}
