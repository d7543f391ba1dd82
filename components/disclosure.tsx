import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';

/** What few users need, folded away under its title. */
export function Disclosure({ title, children }: { title: string; children: ReactNode }) {
  return (
    <details className="group">
      <summary className="flex w-fit cursor-pointer items-center gap-1 rounded-sm font-medium text-muted group-open:mb-3 hover:text-ink">
        <ChevronRight className="icon group-open:rotate-90" /> {title}
      </summary>
      {children}
    </details>
  );
}
