'use client';

import { signIn } from 'next-auth/react';
import { useActionState } from 'react';
import { plural } from './format';

function describeRefusal(error: string | null | undefined): string {
  if (error === 'CredentialsSignin') return 'Wrong user name or password.';
  const seconds = /^throttled-(\d+)$/.exec(error ?? '')?.[1];
  if (seconds) return `Too many attempts. Try again in ${plural(Number(seconds), 'second')}.`;
  return 'The login could not be checked. See whether “tailrace start” is running, and what it prints.';
}

interface Attempt {
  username?: string;
  refusal?: string;
}

export function LoginForm({ destination }: { destination: string }) {
  const [{ username, refusal }, logIn, pending] = useActionState<Attempt, FormData>(async (_, form) => {
    const { username, password } = Object.fromEntries(form) as Record<string, string>;
    const result = await signIn('credentials', { username, password, redirect: false }).catch(() => undefined);
    if (!result?.ok || result.error) return { username, refusal: describeRefusal(result?.error) };
    location.replace(destination);
    return { username };
  }, {});

  return (
    <form action={logIn} className="space-y-4">
      <label className="block space-y-1.5">
        <span className="block font-medium">User name</span>
        <input
          name="username"
          defaultValue={username}
          required
          autoFocus
          autoComplete="username"
          autoCapitalize="none"
          spellCheck={false}
          className="field h-9 w-full"
        />
      </label>
      <label className="block space-y-1.5">
        <span className="block font-medium">Password</span>
        <input name="password" type="password" required autoComplete="current-password" className="field h-9 w-full" />
      </label>
      {refusal && !pending && (
        <p role="alert" className="rounded-md bg-bad-soft px-3 py-2 text-bad">
          {refusal}
        </p>
      )}
      <button
        disabled={pending}
        className="h-9 w-full rounded-md bg-ink font-medium text-canvas hover:opacity-90 disabled:opacity-70"
      >
        {pending ? 'Logging in…' : 'Log in'}
      </button>
    </form>
  );
}
