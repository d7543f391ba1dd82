import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  icon: LucideIcon;
  title: string;
  heading?: 'h1' | 'h2' | 'h3';
  /** What to do about it. */
  children?: ReactNode;
}

export function EmptyState({ icon: Icon, title, heading: Heading = 'h2', children }: Props) {
  return (
    <div className="panel flex flex-col items-center px-4 py-12 text-center">
      <span className="mb-3 grid size-9 place-items-center rounded-lg bg-sunken text-muted">
        <Icon className="icon" />
      </span>
      <Heading className="font-semibold">{title}</Heading>
      {children && (
        <div className="mt-1 w-full max-w-lg space-y-3 text-muted [&_code]:text-xs [&_code]:text-ink">{children}</div>
      )}
    </div>
  );
}
