import Link from 'next/link';
import type { ReactNode } from 'react';
import { requireActor } from '@/app/auth';
import { chosenTheme } from '@/app/chosen-theme';
import { LogOutButton } from '@/components/log-out-button';
import { Logo } from '@/components/logo';
import { Navigation } from '@/components/navigation';
import { ThemeSwitch } from '@/components/theme-switch';
import { ROLE_TITLES } from '@/server/schemas/roles';

export default async function ConsoleLayout({ children }: { children: ReactNode }) {
  const actor = await requireActor();
  return (
    <div className="md:grid md:grid-cols-[13rem_minmax(0,1fr)]">
      <header className="flex flex-wrap items-center justify-between gap-y-2 border-b px-3 pt-3 pb-2 md:sticky md:top-0 md:h-dvh md:flex-col md:flex-nowrap md:items-stretch md:justify-start md:gap-y-4 md:border-r md:border-b-0 md:pt-5 md:pb-3">
        <a href="#content" className="button fixed top-2 left-2 z-10 not-focus:-translate-y-12">
          Skip to content
        </a>
        <Link href="/" prefetch={false} className="rounded-md px-1 py-0.5 text-[15px] md:px-2">
          <Logo />
        </Link>
        <Navigation role={actor.role} />
        <div className="flex items-center gap-1.5 md:mt-auto md:border-t md:pt-3">
          <Link
            href="/account"
            prefetch={false}
            title="Your account"
            className="min-w-0 flex-1 rounded-md px-2 py-1 leading-4 hover:bg-sunken"
          >
            <span className="block truncate font-medium max-md:max-w-24">{actor.name}</span>
            <span className="text-xs text-muted max-md:hidden">{ROLE_TITLES[actor.role]}</span>
          </Link>
          <ThemeSwitch initial={await chosenTheme()} />
          <LogOutButton />
        </div>
      </header>
      <main id="content" tabIndex={-1} className="mx-auto w-full max-w-7xl space-y-5 p-4 outline-none md:px-8 md:py-6">
        {children}
      </main>
    </div>
  );
}
