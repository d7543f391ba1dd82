'use client';

import { Check, Plus, Send } from 'lucide-react';
import { useState } from 'react';
import { api } from '@/components/api';
import { ActionButton, FormDialog, RemoveButton } from '@/components/dialog';
import { CheckboxField, SelectField, TextField } from '@/components/fields';
import type { ChannelView } from '@/server/control/alerts/views';
import { type AlertLimits, CONDITIONS, conditions } from '@/server/schemas/alerts';

const LIMITS = [
  ['stoppedSeconds', 'Worker stopped for (seconds)'],
  ['lagSeconds', 'Lag above (seconds)'],
  ['expiryHours', 'Needed log dropped within (hours)'],
  ['diskFreePercent', 'Free disk below (%)'],
] as const;

export function EditLimits({ limits }: { limits: AlertLimits }) {
  return (
    <FormDialog
      wide
      label="Edit limits"
      title="When alerts fire"
      submit="Save"
      onSubmit={(values, data) =>
        api('PUT /alerts/limits', {
          stoppedSeconds: Number(values.stoppedSeconds),
          lagSeconds: Number(values.lagSeconds),
          expiryHours: Number(values.expiryHours),
          diskFreePercent: Number(values.diskFreePercent),
          mute: conditions.filter((condition) => !data.getAll('sent').includes(condition)),
        })
      }
    >
      <div className="grid gap-4 sm:grid-cols-2">
        {LIMITS.map(([key, label]) => (
          <TextField
            key={key}
            label={label}
            name={key}
            type="number"
            step="any"
            min={0}
            required
            defaultValue={limits[key]}
          />
        ))}
      </div>
      <fieldset>
        <legend className="mb-2 text-muted">Send these to the channels. The others are only shown here.</legend>
        <div className="grid gap-x-4 gap-y-2 sm:grid-cols-2">
          {conditions.map((condition) => (
            <CheckboxField
              key={condition}
              label={CONDITIONS[condition]}
              name="sent"
              value={condition}
              defaultChecked={!limits.mute.includes(condition)}
            />
          ))}
        </div>
      </fieldset>
    </FormDialog>
  );
}

/** Without a channel, it makes a new one. */
export function ChannelEditor({ channel, takenNames = [] }: { channel?: ChannelView; takenNames?: string[] }) {
  return (
    <FormDialog
      small={!!channel}
      variant={channel ? 'quiet' : 'plain'}
      label={
        channel ? (
          'Edit'
        ) : (
          <>
            <Plus /> Add channel
          </>
        )
      }
      name={channel && `Edit ${channel.name}`}
      title={channel ? `Edit ${channel.name}` : 'Add a channel'}
      submit={channel ? 'Save' : 'Add'}
      onSubmit={({ name: typed = '', webhook, authorization, smtp, from, to }) => {
        const name = channel?.name ?? typed.trim();
        if (takenNames.includes(name)) throw new Error(`There is already a channel ${name}.`);
        const config = { webhook, authorization: authorization?.trim() || undefined, smtp, from, to };
        return api('PUT /alerts/channels/{name}', { name, config });
      }}
    >
      <ChannelFields channel={channel} />
    </FormDialog>
  );
}

function ChannelFields({ channel }: { channel?: ChannelView }) {
  const [kind, setKind] = useState<string>(channel?.kind ?? 'webhook');
  const stored = channel?.config;
  const secrecy = channel
    ? '${NAME} keeps the stored secret, while the address is unchanged.'
    : 'It is stored encrypted.';
  return (
    <>
      {!channel && (
        <div className="grid grid-cols-2 gap-4">
          <TextField label="Name" name="name" required maxLength={63} placeholder="on-call" />
          <SelectField
            label="Kind"
            value={kind}
            onChange={({ target }) => setKind(target.value)}
            options={[
              { value: 'webhook', label: 'Webhook' },
              { value: 'e-mail', label: 'E-mail' },
            ]}
          />
        </div>
      )}
      {kind === 'webhook' ? (
        <div key="webhook" className="space-y-4">
          <TextField
            label="URL"
            name="webhook"
            mono
            required
            defaultValue={stored?.webhook}
            placeholder="https://"
            hint={`It gets a JSON POST. ${secrecy}`}
          />
          <TextField
            label="Authorization header"
            name="authorization"
            mono
            defaultValue={stored?.authorization}
            placeholder="Bearer …"
            hint="Optional."
          />
        </div>
      ) : (
        <div key="e-mail" className="space-y-4">
          <TextField
            label="Mail server"
            name="smtp"
            mono
            required
            defaultValue={stored?.smtp}
            placeholder="smtp://user:password@host:587"
            hint={secrecy}
          />
          <TextField label="From" name="from" required defaultValue={stored?.from} placeholder="tailrace@example.com" />
          <TextField
            label="To"
            name="to"
            required
            defaultValue={stored?.to?.join(', ')}
            hint="Put commas between addresses."
          />
        </div>
      )}
    </>
  );
}

export function TestChannel({ name }: { name: string }) {
  const [sent, setSent] = useState(false);
  return (
    <ActionButton
      small
      label={
        <>
          {sent ? <Check className="text-good" /> : <Send />} {sent ? 'Test sent' : 'Send a test'}
        </>
      }
      name={`${sent ? 'Test sent' : 'Send a test'} to ${name}`}
      action={async () => {
        setSent(false);
        await api('POST /alerts/channels/{name}/test', { name });
        setSent(true);
      }}
    />
  );
}

export function RemoveChannel({ name }: { name: string }) {
  return (
    <RemoveButton subject={name} action={() => api('DELETE /alerts/channels/{name}', { name })}>
      <p>Nothing more is sent to it, and its secrets are deleted.</p>
    </RemoveButton>
  );
}
