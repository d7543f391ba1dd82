import { useRouter } from 'next/navigation';
import { useState, useTransition } from 'react';
import { messageOf } from '@/server/errors';
import type { Trouble } from './callout';

export function troubleOf(error: unknown): Trouble {
  return { message: messageOf(error), fix: (error as Partial<Trouble> | null)?.fix };
}

/** Runs what the user asked for, keeps its error, and then renders the page afresh. */
export function useAction({ refresh = true } = {}) {
  const router = useRouter();
  const [pending, startTransition] = useTransition();
  const [problem, setProblem] = useState<Trouble>();
  const run = (action: () => unknown) => {
    setProblem(undefined);
    startTransition(async () => {
      try {
        await action();
        if (refresh) startTransition(() => router.refresh());
      } catch (error) {
        setProblem(troubleOf(error));
      }
    });
  };
  return { run, pending, problem, dismiss: () => setProblem(undefined) };
}
