'use client';

import { LogOut } from 'lucide-react';
import { signOut } from 'next-auth/react';

async function logOut(): Promise<void> {
  // next-auth would redirect to the one host name that it knows, which may not be the one in use.
  await signOut({ redirect: false });
  location.replace('/login');
}

export function LogOutButton() {
  return (
    <button
      type="button"
      title="Log out"
      aria-label="Log out"
      onClick={() => void logOut()}
      className="grid size-7 place-items-center rounded-md text-muted hover:bg-sunken hover:text-ink"
    >
      <LogOut className="icon size-3.5" />
    </button>
  );
}
