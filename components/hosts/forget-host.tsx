'use client';

import { api } from '@/components/api';
import { FormDialog } from '@/components/dialog';

export function ForgetHost({ name }: { name: string }) {
  return (
    <FormDialog
      small
      variant="quiet"
      label="Forget"
      name={`Forget ${name}`}
      title={`Forget ${name}?`}
      submit="Forget"
      submitVariant="danger"
      onSubmit={() => api('DELETE /hosts/{name}', { name })}
    >
      <p>It leaves this list until a Listener starts there again. No log file is deleted.</p>
    </FormDialog>
  );
}
