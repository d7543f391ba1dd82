'use client';

import {
  Activity,
  ArrowRightFromLine,
  Bell,
  Binary,
  BookOpen,
  CalendarClock,
  ClipboardList,
  FileCode,
  Files,
  GitCompareArrows,
  History,
  KeyRound,
  Layers,
  type LucideIcon,
  Plug,
  Radio,
  Search,
  Server,
  Settings,
  Table2,
  Users,
} from 'lucide-react';
import Link from 'next/link';
import { usePathname } from 'next/navigation';
import { hasRole, type Role } from '@/server/schemas/roles';

interface Entry {
  href: string;
  title: string;
  icon: LucideIcon;
  /** The least that may open it. */
  role?: Role;
  /** Another path whose pages belong to it. */
  also?: string;
}

const sections: Record<string, Entry[]> = {
  Operate: [
    { href: '/', title: 'Overview', icon: Activity },
    { href: '/alerts', title: 'Alerts', icon: Bell },
    { href: '/workflows', title: 'Workflows', icon: CalendarClock },
    { href: '/hosts', title: 'Hosts', icon: Server },
    { href: '/schema-changes', title: 'Schema changes', icon: GitCompareArrows },
    { href: '/cdct', title: 'CDCT', icon: Files },
    { href: '/changes', title: 'Changes', icon: Search, role: 'dba' },
    { href: '/tokens', title: 'Restart tokens', icon: History },
  ],
  'Set up': [
    { href: '/connections', title: 'Connections', icon: Plug },
    { href: '/groups', title: 'Groups', icon: Layers, also: '/workers/logger' },
    { href: '/registrations', title: 'Registrations', icon: Table2 },
    { href: '/data-maps', title: 'Data maps', icon: Binary, role: 'dba' },
    { href: '/extractions', title: 'Extractions', icon: ArrowRightFromLine, also: '/workers/extraction' },
    { href: '/publishers', title: 'Publishers', icon: Radio, also: '/workers/publisher' },
    { href: '/config', title: 'Config as code', icon: FileCode, role: 'dba', also: '/import' },
  ],
  Access: [
    { href: '/users', title: 'Users', icon: Users, role: 'admin' },
    { href: '/audit', title: 'Audit log', icon: ClipboardList, role: 'admin' },
    { href: '/settings', title: 'Settings', icon: Settings, role: 'admin' },
    { href: '/api-tokens', title: 'API tokens', icon: KeyRound },
    { href: '/api-reference', title: 'API reference', icon: BookOpen },
  ],
};

export function Navigation({ role }: { role: Role }) {
  const path = `${usePathname()}/`;
  const isCurrent = ({ href, also = href }: Entry) => [href, also].some((start) => path.startsWith(`${start}/`));
  return (
    <nav aria-label="Main" className="flex gap-0.5 overflow-auto max-md:order-last max-md:w-full md:flex-col md:gap-3">
      {Object.entries(sections).map(([heading, entries]) => (
        <div key={heading} role="group" aria-label={heading} className="flex gap-px md:flex-col">
          <p aria-hidden className="px-2.5 pb-1 text-xs text-muted max-md:hidden">
            {heading}
          </p>
          {entries
            .filter((entry) => hasRole({ role }, entry.role ?? 'viewer'))
            .map((entry) => (
              <Link
                key={entry.href}
                href={entry.href}
                prefetch={false}
                aria-current={isCurrent(entry) ? 'page' : undefined}
                className="flex h-7.5 md:h-6.5 shrink-0 items-center gap-2.5 rounded-md px-2.5 font-medium whitespace-nowrap text-ink/80 -outline-offset-2 hover:bg-sunken hover:text-ink aria-[current]:bg-line/70 aria-[current]:text-ink"
              >
                <entry.icon className="icon text-muted max-md:hidden" />
                {entry.title}
              </Link>
            ))}
        </div>
      ))}
    </nav>
  );
}
