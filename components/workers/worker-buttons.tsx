'use client';

import { CheckCheck, DatabaseBackup, Play, RotateCw, Square } from 'lucide-react';
import { api } from '@/components/api';
import { Callout } from '@/components/callout';
import { ActionButton, FormDialog } from '@/components/dialog';
import { TextAreaField } from '@/components/fields';
import { linesOf } from '@/components/format';
import { ResultButton } from '@/components/operations/result-button';
import type { WorkerStatus } from '@/server/control/status';

const WAIT_SECONDS = 30;

export function RunButtons({ worker: { kind, name, state, mode } }: { worker: WorkerStatus }) {
  const idle = state === 'stopped' || state === 'failed';
  return (
    <>
      <ActionButton
        variant={idle ? 'primary' : 'plain'}
        label={
          <>
            {idle ? <Play /> : <RotateCw />} {!idle ? 'Restart' : mode === 'batch' ? 'Run now' : 'Start'}
          </>
        }
        action={() => api('POST /workers/{name}/restart', { name, kind })}
      />
      {!idle && (
        <ActionButton
          label={
            <>
              <Square /> Stop
            </>
          }
          action={() => api('POST /workers/{name}/stop', { name, kind })}
        />
      )}
    </>
  );
}

export function WaitButton({ name }: { name: string }) {
  const wait = async () => {
    await api('POST /workers/{name}/wait', { name, timeoutSeconds: WAIT_SECONDS });
    return <Callout tone="good">Everything that was committed before you asked has reached the target.</Callout>;
  };
  return (
    <ResultButton
      label={
        <>
          <CheckCheck /> Check delivery
        </>
      }
      title={`${name} has caught up`}
      action={wait}
    />
  );
}

export function ReloadButton({ name }: { name: string }) {
  return (
    <FormDialog
      label={
        <>
          <DatabaseBackup /> Reload…
        </>
      }
      title={`Load tables of ${name} again`}
      submit="Reload"
      submitVariant="danger"
      onSubmit={({ tables }) => api('POST /applications/{name}/reload', { name, tables: linesOf(tables) })}
    >
      <p className="text-muted">Their rows in the target are replaced by a fresh copy from the source.</p>
      <TextAreaField
        name="tables"
        label="Tables"
        hint="One name or pattern on each line. * is every table."
        placeholder="public.orders"
        required
        mono
      />
    </FormDialog>
  );
}

export function RefreshSchemaButton({ name, table }: { name: string; table: string }) {
  return (
    <FormDialog
      label="Refresh…"
      title={`Refresh the schema of ${table}`}
      submit="Refresh"
      onSubmit={() => api('POST /applications/{name}/schemas/refresh', { name, table })}
    >
      <p>Later messages get the structure of today’s columns. Consumers must be ready for it.</p>
    </FormDialog>
  );
}
