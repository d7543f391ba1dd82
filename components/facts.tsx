import type { ReactNode } from 'react';

/** The properties of one thing. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="panel grid gap-x-8 gap-y-3 p-4 sm:grid-cols-2 lg:grid-cols-3">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name} className="min-w-0">
          <dt className="text-xs/5 text-muted">{name}</dt>
          <dd className="wrap-anywhere">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A page's four headline figures. */
export function Figures({ figures }: { figures: Record<string, ReactNode> }) {
  return (
    <dl className="panel grid grid-cols-2 gap-px overflow-hidden bg-line lg:grid-cols-4">
      {Object.entries(figures).map(([name, value]) => (
        <div key={name} className="bg-surface px-4 py-3">
          <dt className="text-xs/5 text-muted">{name}</dt>
          <dd className="text-xl font-semibold tracking-tight tabular-nums">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Unit({ children }: { children: ReactNode }) {
  return <span className="text-xs font-normal tracking-normal text-muted"> {children}</span>;
}
