import Link from 'next/link';
import type { ReactNode } from 'react';
import { requireActor } from '@/app/auth';
import { chosenTheme } from '@/app/chosen-theme';
import { LogOutButton } from '@/components/log-out-button';
import { Logo } from '@/components/logo';
import { Navigation } from '@/components/navigation';
import { ThemeSwitch } from '@/components/theme-switch';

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
        <Navigation />
        <div className="flex items-center gap-1.5 md:mt-auto md:border-t md:pt-3">
          <p className="min-w-0 flex-1 pl-2 leading-4 max-md:hidden">
            <span className="block truncate font-medium">{actor.name}</span>
            <span className="text-xs text-muted capitalize">{actor.role === 'dba' ? 'DBA' : actor.role}</span>
          </p>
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
