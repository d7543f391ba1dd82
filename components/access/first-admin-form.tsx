'use client';

import { useSyncExternalStore } from 'react';
import { api } from '@/components/api';
import { TextField } from '@/components/fields';
import { Form } from '@/components/form';
import { logInWithPassword } from '@/components/login-form';
import { NewPasswordField, repeatedPassword } from './fields';

function onHashChange(changed: () => void) {
  addEventListener('hashchange', changed);
  return () => removeEventListener('hashchange', changed);
}

export function FirstAdminForm() {
  const code = useSyncExternalStore(
    onHashChange,
    () => location.hash.slice(1),
    () => undefined,
  );
  if (code === undefined) return null;
  if (!code) {
    return (
      <p className="text-muted">
        There is no default password. Open the one-time link that <code className="text-ink">tailrace start</code> has
        printed, and choose your own.
      </p>
    );
  }
  return (
    <Form
      submit="Create and log in"
      refresh={false}
      onSubmit={async (values) => {
        const [name, password] = [values.name!, repeatedPassword(values)];
        await api('POST /first-admin', { code, name, password });
        if (await logInWithPassword(name, password, '/')) location.replace('/login');
      }}
    >
      <p className="text-muted">This user is an Admin, and can add the others.</p>
      <TextField label="User name" name="name" defaultValue="admin" required autoComplete="username" />
      <NewPasswordField />
      <NewPasswordField label="Repeat it" name="repeat" />
    </Form>
  );
}
