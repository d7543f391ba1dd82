'use client';

import { api } from '@/components/api';
import { RemoveButton } from '@/components/dialog';

export function ForgetHost({ name }: { name: string }) {
  return (
    <RemoveButton verb="Forget" subject={name} action={() => api('DELETE /hosts/{name}', { name })}>
      <p>It leaves this list until a Listener starts there again. No log file is deleted.</p>
    </RemoveButton>
  );
}
