import { redirect } from 'next/navigation';
import { consoleOrigin, currentActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { FirstAdminForm } from '@/components/access/first-admin-form';
import { LoginForm } from '@/components/login-form';
import { Logo } from '@/components/logo';
import { offersSingleSignOn } from '@/server/control/access/single-sign-on';
import { hasUsers } from '@/server/control/users';

export const metadata = { title: 'Log in' };

export default async function LoginPage({ searchParams }: { searchParams: SearchParams }) {
  const { next = '/', error } = await readQuery(searchParams);
  // Only a path of this site: browsers read `//host`, `/\host` and those with white space between as other sites.
  const destination = /^\/(?!\/)[!-[\]-~]*$/.test(next) && !next.includes('//') ? next : '/';
  if (await currentActor()) redirect(destination);

  return (
    <main className="mx-auto flex min-h-dvh w-full max-w-sm flex-col justify-center gap-6 px-4 pb-[12dvh]">
      <div className="flex justify-center text-lg">
        <Logo />
      </div>
      <div className="panel space-y-4 p-6 shadow-xs">
        {(await hasUsers()) ? (
          <>
            <h1 className="text-base font-semibold">Log in</h1>
            <LoginForm
              destination={destination}
              error={error}
              singleSignOnAt={(await offersSingleSignOn()) ? consoleOrigin() : undefined}
            />
          </>
        ) : (
          <>
            <h1 className="text-base font-semibold">Create the first user</h1>
            <FirstAdminForm />
          </>
        )}
      </div>
    </main>
  );
}
