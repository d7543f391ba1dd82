'use client';

import { Plus } from 'lucide-react';
import { api } from '@/components/api';
import { ActionButton, FormDialog, RemoveButton } from '@/components/dialog';
import { TextField } from '@/components/fields';
import type { UserSummary } from '@/server/control/users';
import type { Role } from '@/server/schemas/roles';
import { NewPasswordField, RoleField } from './fields';

export function AddUser() {
  return (
    <FormDialog
      variant="primary"
      label={
        <>
          <Plus /> Add user
        </>
      }
      title="Add a user"
      submit="Add"
      onSubmit={({ name, role, password }) =>
        api('POST /users', { name: name!, role: role as Role, password: password! })
      }
    >
      <TextField label="User name" name="name" required autoCapitalize="none" />
      <NewPasswordField />
      <RoleField defaultValue="viewer" />
    </FormDialog>
  );
}

export function UserActions({ user, roleIsFixed }: { user: UserSummary; roleIsFixed: boolean }) {
  const { name, disabled } = user;
  const look = { small: true, variant: 'quiet' } as const;
  return (
    <div key={name} className="flex justify-end gap-1">
      {!roleIsFixed && (
        <FormDialog
          {...look}
          label="Change role"
          name={`Change role of ${name}`}
          title={`Change the role of ${name}`}
          submit="Save"
          onSubmit={({ role }) => api('PATCH /users/{name}', { name, role: role as Role })}
        >
          <RoleField defaultValue={user.role} />
        </FormDialog>
      )}
      {!user.singleSignOn && (
        <FormDialog
          {...look}
          label="Set password"
          name={`Set password of ${name}`}
          title={`Set a new password for ${name}`}
          submit="Save"
          onSubmit={({ password }) => api('PATCH /users/{name}', { name, password })}
        >
          <NewPasswordField />
          <p className="text-muted">This logs them out everywhere. Their API tokens stay valid.</p>
        </FormDialog>
      )}
      <ActionButton
        {...look}
        label={disabled ? 'Enable' : 'Disable'}
        name={`${disabled ? 'Enable' : 'Disable'} ${name}`}
        action={() => api('PATCH /users/{name}', { name, disabled: !disabled })}
      />
      <RemoveButton subject={name} action={() => api('DELETE /users/{name}', { name })}>
        <p>Their sessions and API tokens end at once. The audit log keeps what they did.</p>
        {user.singleSignOn && <p>They can come back through single sign-on. To keep them out, disable them instead.</p>}
      </RemoveButton>
    </div>
  );
}
