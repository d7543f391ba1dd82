'use client';

import { TriangleAlert } from 'lucide-react';
import { EmptyState } from '@/components/empty-state';

export default function ErrorPage() {
  return (
    <main className="mx-auto max-w-xl px-4 pt-[20dvh]">
      <EmptyState icon={TriangleAlert} title="This page could not be loaded" heading="h1">
        <p>
          The console may have lost its metadata database. The output of <code>tailrace start</code> has the cause.
        </p>
        <button type="button" className="button text-ink" onClick={() => location.reload()}>
          Try again
        </button>
      </EmptyState>
    </main>
  );
}
