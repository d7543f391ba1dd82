'use client';

import { Activity, Files, History, Table2 } from 'lucide-react';
import Link from 'next/link';
import { usePathname } from 'next/navigation';

const sections = [
  { href: '/', title: 'Overview', icon: Activity },
  { href: '/registrations', title: 'Registrations', icon: Table2 },
  { href: '/cdct', title: 'CDCT', icon: Files },
  { href: '/tokens', title: 'Restart tokens', icon: History },
];

export function Navigation() {
  const current = `/${usePathname().split('/')[1]}`;
  return (
    <nav aria-label="Main" className="flex gap-0.5 max-md:order-last max-md:w-full max-md:overflow-x-auto md:flex-col">
      {sections.map(({ href, title, icon: Icon }) => (
        <Link
          key={href}
          href={href}
          prefetch={false}
          aria-current={href === current ? 'page' : undefined}
          className="flex h-8 shrink-0 items-center gap-2.5 rounded-md px-2.5 font-medium text-muted -outline-offset-2 hover:bg-sunken hover:text-ink aria-[current]:bg-line/70 aria-[current]:text-ink"
        >
          <Icon className="icon max-md:hidden" />
          {title}
        </Link>
      ))}
    </nav>
  );
}
