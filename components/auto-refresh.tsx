'use client';

import { useRouter } from 'next/navigation';
import { useEffect, useTransition } from 'react';

/** Keeps a server-rendered page live while it is in view. Fields and dialogs keep their state. */
export function AutoRefresh({ everyMs = 2000 }: { everyMs?: number }) {
  const router = useRouter();
  const [pending, startTransition] = useTransition();
  useEffect(() => {
    if (pending) return;
    const timer = setInterval(() => document.hidden || startTransition(() => router.refresh()), everyMs);
    return () => clearInterval(timer);
  }, [router, everyMs, pending]);
  return null;
}
