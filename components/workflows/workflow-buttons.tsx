'use client';

import { Pause, Play, Square } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { api } from '@/components/api';
import { ActionButton, RemoveButton } from '@/components/dialog';

export function RunOrCancel({ name, underWay, small }: { name: string; underWay: boolean; small?: boolean }) {
  return underWay ? (
    <ActionButton
      small={small}
      label={
        <>
          <Square /> Cancel run
        </>
      }
      name={`Cancel run of ${name}`}
      action={() => api('POST /workflows/{name}/cancel', { name })}
    />
  ) : (
    <ActionButton
      small={small}
      variant={small ? 'plain' : 'primary'}
      label={
        <>
          <Play /> Run now
        </>
      }
      name={`Run now: ${name}`}
      action={() => api('POST /workflows/{name}/run', { name })}
    />
  );
}

export function PauseOrResume({ name, paused }: { name: string; paused: boolean }) {
  return (
    <ActionButton
      label={
        <>
          {paused ? <Play /> : <Pause />} {paused ? 'Resume' : 'Pause'} schedule
        </>
      }
      action={() => api(paused ? 'POST /workflows/{name}/resume' : 'POST /workflows/{name}/pause', { name })}
    />
  );
}

export function RemoveWorkflow({ name }: { name: string }) {
  const router = useRouter();
  return (
    <RemoveButton
      small={false}
      subject={name}
      refresh={false}
      action={async () => {
        await api('DELETE /workflows/{name}', { name });
        router.push('/workflows');
      }}
    >
      <p>A run in progress is cancelled. Its Loggers, its extractions and its run history stay.</p>
    </RemoveButton>
  );
}
