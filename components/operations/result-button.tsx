'use client';

import { type ReactNode, useState } from 'react';
import { ActionButton, Dialog } from '@/components/dialog';

/** A button that acts at once, and shows what `action` returns in a dialog. */
export function ResultButton({
  label,
  title,
  wide,
  action,
}: {
  label: ReactNode;
  title: string;
  wide?: boolean;
  action: () => Promise<ReactNode>;
}) {
  const [result, setResult] = useState<ReactNode>();
  return (
    <>
      <ActionButton label={label} action={async () => setResult(await action())} />
      {result && (
        <Dialog title={title} wide={wide} onClose={() => setResult(undefined)}>
          {result}
        </Dialog>
      )}
    </>
  );
}
