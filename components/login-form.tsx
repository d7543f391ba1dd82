'use client';

import { signIn } from 'next-auth/react';
import { useState, useTransition } from 'react';
import { Button } from './button';
import { Callout } from './callout';
import { TextField } from './fields';
import { BareForm } from './form';
import { plural } from './format';

const UNAVAILABLE = 'The login could not be checked. See whether “tailrace start” is running, and what it prints.';

const refusals = new Map([
  ['CredentialsSignin', 'Wrong user name or password.'],
  ['no-role', 'You are in no group that has a role in Tailrace. Ask an Admin to give one of your groups a role.'],
  ['disabled', 'Your account is disabled. An Admin can enable it.'],
  ['name-taken', 'Another account here has your user name. Ask an Admin to remove it.'],
  ['OAuthSignin', 'The single sign-on provider does not answer. Try again, or log in with a password.'],
  ['OAuthCallback', 'Single sign-on did not finish. Try again; “tailrace start” prints the cause.'],
  ['Callback', 'The single sign-on provider refused the login, or it was cancelled.'],
]);

function describeRefusal(error: string): string {
  const seconds = /^throttled-(\d+)$/.exec(error)?.[1];
  if (seconds) return `Too many attempts. Try again in ${plural(Number(seconds), 'second')}.`;
  return refusals.get(error) ?? UNAVAILABLE;
}

/** Goes to `destination`, or else returns the word for what went wrong. */
export async function logInWithPassword(username: string, password: string, destination: string) {
  const result = await signIn('credentials', { username, password, redirect: false }).catch(() => undefined);
  if (!result?.ok || result.error) return result?.error ?? 'unavailable';
  location.replace(destination);
}

interface Props {
  destination: string;
  /** The word with which single sign-on has sent the user back. */
  error?: string;
  /** The origin that the provider returns to, if there is a provider. */
  singleSignOnAt?: string;
}

export function LoginForm({ destination, error, singleSignOnAt }: Props) {
  const [refusal, setRefusal] = useState(error);
  const [pending, startTransition] = useTransition();

  const startSingleSignOn = () => {
    // Its cookies must be set under the host name that the provider returns to.
    if (location.origin === singleSignOnAt) void signIn('sso', { callbackUrl: destination });
    else location.assign(new URL(`/login?${new URLSearchParams({ next: destination })}`, singleSignOnAt));
  };
  return (
    <BareForm
      className="space-y-4"
      onSubmit={({ username, password }) => {
        setRefusal(undefined);
        startTransition(async () => setRefusal(await logInWithPassword(username!, password!, destination)));
      }}
    >
      {refusal && <Callout tone="bad">{describeRefusal(refusal)}</Callout>}
      {singleSignOnAt && (
        <>
          <Button variant="primary" className="h-9 w-full justify-center" onClick={startSingleSignOn}>
            Continue with single sign-on
          </Button>
          <p className="flex items-center gap-3 text-xs text-muted before:flex-1 before:border-t before:border-line after:flex-1 after:border-t after:border-line">
            or with a password
          </p>
        </>
      )}
      <TextField
        label="User name"
        name="username"
        required
        autoFocus={!singleSignOnAt}
        autoComplete="username"
        autoCapitalize="none"
      />
      <TextField label="Password" name="password" type="password" required autoComplete="current-password" />
      <Button
        type="submit"
        variant={singleSignOnAt ? 'plain' : 'primary'}
        pending={pending}
        className="h-9 w-full justify-center"
      >
        Log in
      </Button>
    </BareForm>
  );
}
