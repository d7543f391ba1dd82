'use client';

import { Check, Plus } from 'lucide-react';
import { useState } from 'react';
import { api } from '@/components/api';
import { ActionButton, FormDialog, RemoveButton } from '@/components/dialog';
import { ConnectionFields, createConnection, UrlFields } from './connection-fields';
import { urlOf } from './connection-url';

export function NewConnectionButton({ taken }: { taken: string[] }) {
  return (
    <FormDialog
      wide
      variant="primary"
      label={
        <>
          <Plus /> New connection
        </>
      }
      title="New connection"
      submit="Test and save"
      onSubmit={(values) => createConnection(values, taken)}
    >
      <ConnectionFields />
    </FormDialog>
  );
}

/** `template` is the URL with `${NAME}` for each secret. */
export function ConnectionButtons({ name, template, used }: { name: string; template: string; used: boolean }) {
  const [works, setWorks] = useState(false);
  const test = async () => {
    setWorks(false);
    await api('POST /connections/{name}/test', { name });
    setWorks(true);
  };
  const save = async (values: Record<string, string>) => {
    const url = urlOf(values);
    await api('POST /connections/{name}/test', { name, url });
    await api('PUT /connections/{name}', { name, config: { url } });
  };
  return (
    <div className="flex items-center justify-end gap-1.5">
      <span role="status" className="flex items-center gap-1 pr-1 text-xs text-good">
        {works && (
          <>
            <Check className="icon" /> Connected
          </>
        )}
      </span>
      <ActionButton small label="Test" name={`Test ${name}`} action={test} />
      <FormDialog
        small
        wide
        label="Edit"
        name={`Edit ${name}`}
        title={`Edit ${name}`}
        submit="Test and save"
        onSubmit={save}
      >
        <EditFields template={template} />
      </FormDialog>
      <RemoveButton
        variant="plain"
        disabled={used}
        subject={name}
        action={() => api('DELETE /connections/{name}', { name })}
      >
        <p>Nothing uses this connection. Its stored password is deleted with it.</p>
      </RemoveButton>
    </div>
  );
}

function EditFields({ template }: { template: string }) {
  const [url, setUrl] = useState(template);
  return (
    <UrlFields
      value={url}
      onChange={setUrl}
      hint="${NAME} stands for a stored secret. If you change the URL, type the password again."
    />
  );
}
