import { redirect } from 'next/navigation';
import { currentActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { CodeBlock } from '@/components/code-block';
import { LoginForm } from '@/components/login-form';
import { Logo } from '@/components/logo';
import { hasUsers } from '@/server/control/users';

export const metadata = { title: 'Log in' };

export default async function LoginPage({ searchParams }: { searchParams: SearchParams }) {
  const { next = '/' } = await readQuery(searchParams);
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
            <LoginForm destination={destination} />
          </>
        ) : (
          <>
            <h1 className="text-base font-semibold">Create the first user</h1>
            <p className="text-muted">There is no default password. Choose one, and start Tailrace again with it:</p>
            <CodeBlock text={`export TAILRACE_ADMIN_PASSWORD='…'\ntailrace start`} />
            <p className="text-muted">
              Then reload this page and log in as <code className="text-ink">admin</code>.
            </p>
          </>
        )}
      </div>
    </main>
  );
}
