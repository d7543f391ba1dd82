import { GeistMono } from 'geist/font/mono';
import { GeistSans } from 'geist/font/sans';
import type { Metadata } from 'next';
import type { ReactNode } from 'react';
import { ReadyMark } from '@/components/ready-mark';
import { chosenTheme } from './chosen-theme';
import './globals.css';

export const metadata: Metadata = {
  title: { default: 'Tailrace', template: '%s · Tailrace' },
  robots: { index: false },
};

// Nothing is rendered at build time: every page depends on the user, and carries its own script nonce.
export const dynamic = 'force-dynamic';

export default async function RootLayout({ children }: { children: ReactNode }) {
  return (
    <html lang="en" data-theme={await chosenTheme()} className={`${GeistSans.variable} ${GeistMono.variable}`}>
      <body className="bg-canvas text-sm text-ink antialiased">
        {children}
        <ReadyMark />
      </body>
    </html>
  );
}
