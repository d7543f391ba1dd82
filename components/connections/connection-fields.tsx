'use client';

import { useState } from 'react';
import { api } from '@/components/api';
import { TextLink } from '@/components/button';
import { Callout } from '@/components/callout';
import { kindFacts } from '@/components/connection-kinds';
import { SelectField, TextField } from '@/components/fields';
import type { ConnectionView } from '@/server/control/views/connection';
import { CONNECTION_KINDS, connectionKind } from '@/server/schemas/connection-kind';
import { freeName, urlOf, wishOf } from './connection-url';

const TLS_MODES = [
  { value: '', label: 'Verified, except to this machine' },
  { value: 'verify-ca', label: 'Verify the CA, not the name' },
  { value: 'require', label: 'Encrypt, accept any certificate' },
  { value: 'disable', label: 'Off' },
];

/** Saves the connection in a form of `ConnectionFields`, once its server has let us in. */
export async function createConnection(
  values: Record<string, string>,
  taken: string[],
): Promise<Omit<ConnectionView, 'address'>> {
  const url = urlOf(values);
  const name = values.connectionName?.trim() || freeName(wishOf(url), taken);
  if (taken.includes(name)) throw new Error(`There is already a connection ${name}. Choose another name.`);
  await api('POST /connections/{name}/test', { name, url });
  await api('PUT /connections/{name}', { name, config: { url } });
  return { name, kind: connectionKind(url)! };
}

export function ConnectionFields({
  use,
  initialKind = 'postgres',
}: {
  use?: 'source' | 'target';
  initialKind?: string;
}) {
  const [picked, setPicked] = useState(initialKind);
  const [pasted, setPasted] = useState<string>();
  const kind = (pasted && connectionKind(pasted)) || picked;
  const { title, port, path, parameters, unproven } = kindFacts(kind);
  return (
    <div className="space-y-4">
      {pasted === undefined && (
        <div role="radiogroup" aria-label="Kind" className="flex flex-wrap gap-2">
          {CONNECTION_KINDS.filter((option) => !use || kindFacts(option).uses.includes(use)).map((option) => {
            const { title, icon: Icon } = kindFacts(option);
            return (
              <label
                key={option}
                className="button relative h-9 px-3 outline-offset-1 outline-accent has-checked:border-accent has-checked:bg-accent-soft has-checked:text-accent has-focus-visible:outline-2"
              >
                <input
                  type="radio"
                  name="kind"
                  value={option}
                  checked={option === kind}
                  onChange={() => setPicked(option)}
                  className="absolute inset-0 size-full opacity-0"
                />
                <Icon /> {title}
              </label>
            );
          })}
        </div>
      )}
      {unproven && (
        <Callout tone="warn">
          The {title} source has not yet run against a live server. Try it on a test database, and compare the target
          with the source before you rely on it.
        </Callout>
      )}
      <div className="grid gap-4 sm:grid-cols-6">
        {pasted !== undefined ? (
          <UrlFields value={pasted} onChange={setPasted} />
        ) : kind === 'file' ? (
          <TextField
            name="path"
            label="Folder"
            required
            mono
            pattern="\s*/.*"
            placeholder="/data/changes"
            hint={
              <>
                An absolute path on the machine that runs Tailrace, inside a folder that an Admin has allowed under{' '}
                <TextLink href="/settings" target="_blank">
                  Settings
                </TextLink>
                .
              </>
            }
            className="sm:col-span-6"
          />
        ) : (
          <>
            <TextField
              name="host"
              label={kind === 'kafka' ? 'Broker' : 'Host'}
              required
              placeholder="db.example.com"
              className={path ? 'sm:col-span-3' : 'sm:col-span-5'}
            />
            <TextField
              name="port"
              label="Port"
              inputMode="numeric"
              pattern="\s*\d*\s*"
              placeholder={String(port ?? '')}
            />
            {path && <TextField name="path" label={path} required className="sm:col-span-2" />}
            <TextField name="user" label="User" required={kind !== 'kafka'} className="sm:col-span-3" />
            <TextField
              name="password"
              label="Password"
              type="password"
              autoComplete="new-password"
              className="sm:col-span-3"
            />
            <SelectField name="sslmode" label="TLS" options={TLS_MODES} className="sm:col-span-3" />
            <TextField
              name="parameters"
              label="URL parameters (optional)"
              mono
              placeholder={parameters}
              className="sm:col-span-3"
            />
          </>
        )}
        <TextField
          name="connectionName"
          label="Connection name (optional)"
          placeholder={`Named after the ${path?.toLowerCase() ?? 'kind'}`}
          className="sm:col-span-3"
        />
        <button
          type="button"
          className="link mb-1.5 self-end justify-self-start text-muted sm:col-span-3"
          onClick={() => setPasted(pasted === undefined ? '' : undefined)}
        >
          {pasted === undefined ? 'Paste a URL instead' : 'Fill in fields instead'}
        </button>
      </div>
    </div>
  );
}

export function UrlFields({
  value,
  onChange,
  hint,
}: {
  value: string;
  onChange: (url: string) => void;
  hint?: string;
}) {
  return (
    <>
      <TextField
        name="url"
        label="URL"
        required
        mono
        autoFocus
        placeholder="postgres://user@host:5432/database"
        hint={hint}
        value={value}
        onChange={({ target }) => onChange(target.value)}
        className="sm:col-span-6"
      />
      <TextField
        name="password"
        label="Password"
        type="password"
        autoComplete="new-password"
        hint="Takes the place of any in the URL."
        className="sm:col-span-6"
      />
    </>
  );
}
