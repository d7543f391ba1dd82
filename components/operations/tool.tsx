import type { ReactNode } from 'react';

export function Tools({ children }: { children: ReactNode }) {
  return <div className="panel divide-y">{children}</div>;
}

/** One row of `Tools`: what a button does, and the button. */
export function Tool({ title, button, children }: { title: string; button: ReactNode; children: ReactNode }) {
  return (
    <div className="flex items-center justify-between gap-6 px-4 py-3">
      <p className="text-muted">
        <span className="block font-medium text-ink">{title}</span> {children}
      </p>
      <div className="flex shrink-0 gap-2">{button}</div>
    </div>
  );
}
