'use client';

import { api } from '@/components/api';
import { CodeBlock } from '@/components/code-block';
import { FormDialog } from '@/components/dialog';
import { SelectField, TextAreaField, TextField } from '@/components/fields';
import { linesOf } from '@/components/format';
import type { SingleSignOn } from '@/server/control/access/single-sign-on';
import type { AllowedFolders } from '@/server/schemas/access';
import { type Role, ROLE_TITLES, roles } from '@/server/schemas/roles';

export function EditFolders({ folders }: { folders: AllowedFolders }) {
  return (
    <FormDialog
      label="Edit folders"
      title="Allowed folders"
      submit="Save"
      onSubmit={({ targets, certificates }) =>
        api('PUT /settings/folders', { targets: linesOf(targets), certificates: linesOf(certificates) })
      }
    >
      <TextAreaField
        label="For file targets"
        name="targets"
        mono
        defaultValue={folders.targets.join('\n')}
        placeholder="/srv/exports"
        hint="One to a line. A DBA may have files written anywhere below them."
      />
      <TextAreaField
        label="For certificates"
        name="certificates"
        mono
        defaultValue={folders.certificates.join('\n')}
        placeholder="/etc/tailrace/tls"
        hint="One to a line. A DBA may connect with any certificate or key below them."
      />
    </FormDialog>
  );
}

export function EditSingleSignOn({ current, redirectUri }: { current: SingleSignOn | null; redirectUri: string }) {
  return (
    <FormDialog
      wide
      label={current ? 'Edit single sign-on' : 'Set up single sign-on'}
      title="Single sign-on"
      submit="Check and save"
      onSubmit={({ issuer, clientId, clientSecret, scopes, groupsClaim, defaultRole, ...groups }) =>
        api('PUT /settings/single-sign-on', {
          issuer: issuer!,
          clientId: clientId!,
          clientSecret: clientSecret || undefined,
          scopes,
          groupsClaim,
          groups: Object.fromEntries(roles.map((role) => [role, linesOf(groups[role])])),
          defaultRole: (defaultRole as Role) || null,
        })
      }
    >
      <div className="space-y-1">
        <p className="text-muted">At your provider, register a web application with this redirect URI:</p>
        <CodeBlock text={redirectUri} />
      </div>
      <div className="grid gap-4 sm:grid-cols-2">
        <TextField
          label="Issuer"
          name="issuer"
          type="url"
          required
          defaultValue={current?.issuer}
          placeholder="https://login.example.com/realms/staff"
        />
        <TextField label="Scopes" name="scopes" defaultValue={current?.scopes ?? 'openid profile email'} />
        <TextField label="Client ID" name="clientId" required defaultValue={current?.clientId} />
        <TextField
          label="Client secret"
          name="clientSecret"
          type="password"
          required={!current}
          autoComplete="new-password"
          hint={current && 'Leave it empty to keep the stored one.'}
        />
        <TextField
          label="Groups claim"
          name="groupsClaim"
          required
          defaultValue={current?.groupsClaim ?? 'groups'}
          hint="It holds the groups that you list below, one to a line."
        />
        <SelectField
          label="Everyone else"
          name="defaultRole"
          defaultValue={current?.defaultRole ?? ''}
          options={[
            { value: '', label: 'Is refused' },
            ...roles.map((role) => ({ value: role, label: ROLE_TITLES[role] })),
          ]}
          hint="The role of those who are in none of the groups."
        />
      </div>
      <div className="grid grid-cols-2 gap-4 sm:grid-cols-4">
        {roles.map((role) => (
          <TextAreaField
            key={role}
            label={`${ROLE_TITLES[role]} groups`}
            name={role}
            rows={2}
            defaultValue={current?.groups[role]?.join('\n')}
          />
        ))}
      </div>
    </FormDialog>
  );
}

export function TurnOffSingleSignOn() {
  return (
    <FormDialog
      label="Turn off"
      title="Turn single sign-on off?"
      submit="Turn off"
      submitVariant="danger"
      onSubmit={() => api('DELETE /settings/single-sign-on')}
    >
      <p>
        Its other users are logged out. Make sure that an Admin has a password here, or nobody can turn it on again.
      </p>
    </FormDialog>
  );
}
