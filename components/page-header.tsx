import { ChevronLeft } from 'lucide-react';
import Link from 'next/link';
import type { ReactNode } from 'react';

interface PageHeaderProps {
  title: string;
  parent?: { title: string; href: string };
  badge?: ReactNode;
  actions?: ReactNode;
  /** One line on what the page shows. */
  children?: ReactNode;
}

export function PageHeader({ title, parent, badge, actions, children }: PageHeaderProps) {
  return (
    <div className="flex flex-wrap items-end justify-between gap-x-6 gap-y-3">
      <div className="min-w-0">
        {parent && (
          <Link
            href={parent.href}
            prefetch={false}
            className="-ml-1 flex w-fit items-center rounded-sm text-muted hover:text-ink"
          >
            <ChevronLeft className="icon" />
            {parent.title}
          </Link>
        )}
        <div className="flex flex-wrap items-center gap-x-3">
          <h1 className="text-xl font-semibold tracking-tight wrap-anywhere">{title}</h1>
          {badge}
        </div>
        {children && <p className="text-muted">{children}</p>}
      </div>
      {actions && <div className="flex flex-wrap items-center gap-2">{actions}</div>}
    </div>
  );
}

interface SectionProps {
  title: string;
  note?: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Section({ title, note, actions, children }: SectionProps) {
  return (
    <section className="space-y-2 pt-1">
      <div className="flex flex-wrap items-end justify-between gap-x-6 gap-y-2">
        <div className="flex flex-wrap items-baseline gap-x-3">
          <h2 className="text-[15px] font-semibold wrap-anywhere">{title}</h2>
          {note && <p className="text-muted">{note}</p>}
        </div>
        {actions && <div className="flex flex-wrap items-center gap-2">{actions}</div>}
      </div>
      {children}
    </section>
  );
}
