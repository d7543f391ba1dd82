import Link from 'next/link';

/** A small row of links, of which one is chosen. */
export function Segments({ label, current, links }: { label: string; current: string; links: Record<string, string> }) {
  return (
    <nav aria-label={label} className="flex rounded-md bg-sunken p-0.5">
      {Object.entries(links).map(([title, href]) => (
        <Link
          key={title}
          href={href}
          prefetch={false}
          scroll={false}
          aria-current={title === current ? 'true' : undefined}
          className="rounded-sm px-2 text-xs/6 font-medium text-muted hover:text-ink aria-[current]:bg-surface aria-[current]:text-ink aria-[current]:ring aria-[current]:ring-line"
        >
          {title}
        </Link>
      ))}
    </nav>
  );
}
