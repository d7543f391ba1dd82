'use client';

import { api } from '@/components/api';
import { FormDialog } from '@/components/dialog';
import { TextField } from '@/components/fields';
import { logInWithPassword } from '@/components/login-form';
import { NewPasswordField, repeatedPassword } from './fields';

export function ChangePassword({ name }: { name: string }) {
  return (
    <FormDialog
      label="Change password"
      title="Change your password"
      submit="Change"
      refresh={false}
      onSubmit={async (values) => {
        const password = repeatedPassword(values);
        await api('PUT /account/password', { current: values.current!, password });
        if (await logInWithPassword(name, password, '/account?changed=password')) location.replace('/login');
      }}
    >
      <TextField label="Current password" name="current" type="password" required autoComplete="current-password" />
      <NewPasswordField label="New password" />
      <NewPasswordField label="Repeat it" name="repeat" />
    </FormDialog>
  );
}
