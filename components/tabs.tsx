import Link from 'next/link';

/** Links between the parts of one thing. `current` is the title of the one in view. */
export function Tabs({ label, current, tabs }: { label: string; current: string; tabs: Record<string, string> }) {
  return (
    <nav aria-label={label} className="flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]">
      {Object.entries(tabs).map(([title, href]) => (
        <Link
          key={title}
          href={href}
          prefetch={false}
          scroll={false}
          aria-current={title === current ? 'page' : undefined}
          className="shrink-0 border-b-2 border-transparent py-2 font-medium text-muted -outline-offset-2 hover:text-ink aria-[current]:border-ink aria-[current]:text-ink"
        >
          {title}
        </Link>
      ))}
    </nav>
  );
}
