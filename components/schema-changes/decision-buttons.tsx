'use client';

import { api } from '@/components/api';
import { ActionButton, FormDialog } from '@/components/dialog';

interface Props {
  application: string;
  table: string;
  /** Of every open change to the table, since they are approved together. */
  effects: string[];
}

export function ApproveButton({ application: name, table, effects }: Props) {
  return (
    <FormDialog
      small
      label="Approve…"
      name={`Approve the changes to ${table} for ${name}`}
      title={`Approve the changes to ${table}`}
      submit="Approve"
      onSubmit={() => api('POST /applications/{name}/schema-changes/approve', { name, tables: [table] })}
    >
      <p>In the target of {name}, this:</p>
      <ul className="list-disc space-y-1 pl-5 wrap-anywhere">
        {effects.map((effect) => (
          <li key={effect}>{effect}</li>
        ))}
      </ul>
    </FormDialog>
  );
}

export function DeclineButton({ application: name, table }: Omit<Props, 'effects'>) {
  return (
    <ActionButton
      small
      variant="quiet"
      label="Decline"
      name={`Decline the changes to ${table} for ${name}`}
      action={() => api('POST /applications/{name}/schema-changes/decline', { name, tables: [table] })}
    />
  );
}
