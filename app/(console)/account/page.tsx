import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { ChangePassword } from '@/components/access/change-password';
import { LinkButton } from '@/components/button';
import { Callout } from '@/components/callout';
import { Facts } from '@/components/facts';
import { PageHeader } from '@/components/page-header';
import { Time } from '@/components/time';
import { ownAccount } from '@/server/control/users';
import { ROLE_TITLES } from '@/server/schemas/roles';

export const metadata = { title: 'Your account' };

export default async function AccountPage({ searchParams }: { searchParams: SearchParams }) {
  const { name, role, singleSignOn, createdAt, lastLoginAt } = await ownAccount(await requireActor());
  const { changed } = await readQuery(searchParams);
  const actions = (
    <>
      <LinkButton href="/api-tokens">API tokens</LinkButton>
      {!singleSignOn && <ChangePassword name={name} />}
    </>
  );
  return (
    <>
      <PageHeader title="Your account" actions={actions} />
      {changed && <Callout tone="good">Your password is changed, and your other sessions have ended.</Callout>}
      <Facts
        facts={{
          'User name': name,
          Role: ROLE_TITLES[role],
          'Logs in with': singleSignOn ? 'Single sign-on' : 'Password',
          'Last login (UTC)': <Time iso={lastLoginAt} />,
          'Created (UTC)': <Time iso={createdAt} />,
        }}
      />
    </>
  );
}
