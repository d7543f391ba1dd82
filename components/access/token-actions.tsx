'use client';

import { Plus } from 'lucide-react';
import { useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { CodeBlock } from '@/components/code-block';
import { Dialog, FormDialog, RemoveButton } from '@/components/dialog';
import { SelectField, TextField } from '@/components/fields';
import type { Role } from '@/server/schemas/roles';
import { RoleField } from './fields';

const lifetimes = [
  { value: '7', label: 'After 7 days' },
  { value: '30', label: 'After 30 days' },
  { value: '90', label: 'After 90 days' },
  { value: '365', label: 'After a year' },
  { value: 'never', label: 'Never' },
];

export function CreateToken({ upTo }: { upTo: Role }) {
  const [token, setToken] = useState<string>();
  const close = () => setToken(undefined);
  return (
    <>
      <FormDialog
        variant="primary"
        label={
          <>
            <Plus /> Create token
          </>
        }
        title="Create an API token"
        submit="Create"
        onSubmit={async ({ name, role, days }) => {
          const input = { name: name!, role: role as Role, days: days === 'never' ? null : Number(days) };
          setToken((await api('POST /api-tokens', input)).token);
        }}
      >
        <TextField label="Name" name="name" required maxLength={100} hint="What will use it, such as Prometheus." />
        <RoleField upTo={upTo} defaultValue="viewer" />
        <SelectField label="Expires" name="days" options={lifetimes} defaultValue="90" />
      </FormDialog>
      {token && (
        <Dialog title="Your new token" wide onClose={close}>
          <p>Copy it now. It is not stored, so it cannot be shown again.</p>
          <CodeBlock text={token} />
          <p className="text-muted">With it in the variable TOKEN, try:</p>
          <CodeBlock text={`curl -H "Authorization: Bearer $TOKEN" ${location.origin}/api/v1/workers`} />
          <div className="flex justify-end">
            <Button variant="primary" onClick={close}>
              Done
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

export function RevokeToken({ id, name }: { id: string; name: string }) {
  return (
    <RemoveButton verb="Revoke" subject={name} action={() => api('DELETE /api-tokens/{id}', { id })}>
      <p>Whatever uses this token is refused from its next request.</p>
    </RemoveButton>
  );
}
