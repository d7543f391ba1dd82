import Link from 'next/link';

const looks = {
  /** Between the pages of one thing. */
  pages: {
    current: 'page',
    nav: 'flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]',
    link: 'shrink-0 border-b-2 border-transparent py-2 -outline-offset-2 aria-[current]:border-ink',
  },
  /** Between the views of one section. */
  segments: {
    current: 'true',
    nav: 'flex rounded-md bg-sunken p-0.5',
    link: 'rounded-sm px-2 text-xs/6 aria-[current]:bg-surface aria-[current]:ring aria-[current]:ring-line',
  },
} as const;

interface Props {
  label: string;
  look?: keyof typeof looks;
  /** The title of the one in view. */
  current: string;
  /** Each address by its title. */
  tabs: Record<string, string>;
}

/** A row of links, of which one is chosen. */
export function Tabs({ label, look = 'pages', current, tabs }: Props) {
  return (
    <nav aria-label={label} className={looks[look].nav}>
      {Object.entries(tabs).map(([title, href]) => (
        <Link
          key={title}
          href={href}
          prefetch={false}
          scroll={false}
          aria-current={title === current ? looks[look].current : undefined}
          className={`font-medium text-muted hover:text-ink aria-[current]:text-ink ${looks[look].link}`}
        >
          {title}
        </Link>
      ))}
    </nav>
  );
}
