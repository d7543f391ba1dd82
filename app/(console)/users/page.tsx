import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { AddUser, UserActions } from '@/components/access/user-actions';
import { Badge } from '@/components/badge';
import { LinkButton } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { Filters, SearchFilter } from '@/components/filters';
import { PageHeader } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { Time } from '@/components/time';
import { providerSetsRoles } from '@/server/control/access/single-sign-on';
import { listUsers } from '@/server/control/users';
import { pageOf } from '@/server/control/views/paging';
import { ROLE_TITLES } from '@/server/schemas/roles';

export const metadata = { title: 'Users' };

export default async function UsersPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor('admin');
  const query = await readQuery(searchParams);
  const users = pageOf(await listUsers(actor, query.search), wholeNumber(query.page));
  const fromGroups = await providerSetsRoles();

  return (
    <>
      <PageHeader title="Users" actions={<AddUser />}>
        Who may log in. A change holds from the user’s next request.
      </PageHeader>
      <Filters>
        <SearchFilter label="Search users" value={query.search} />
      </Filters>
      <DataTable
        label="Users"
        rows={users.items}
        footer={<PagePager page={users} query={query} noun="user" />}
        columns={[
          { title: 'Name', cell: ({ name }) => <span className="font-medium">{name}</span> },
          { title: 'Role', cell: ({ role }) => ROLE_TITLES[role] },
          { title: 'Logs in with', cell: ({ singleSignOn }) => (singleSignOn ? 'Single sign-on' : 'Password') },
          {
            title: 'State',
            cell: ({ disabled }) => (
              <Badge tone={disabled ? 'neutral' : 'good'} dot>
                {disabled ? 'Disabled' : 'Active'}
              </Badge>
            ),
          },
          { title: 'Last login (UTC)', cell: ({ lastLoginAt }) => <Time iso={lastLoginAt} /> },
          {
            title: 'Actions',
            actions: true,
            cell: (user) =>
              user.name === actor.name ? (
                <LinkButton href="/account" variant="quiet" small>
                  Your account
                </LinkButton>
              ) : (
                <UserActions user={user} roleIsFixed={user.singleSignOn && fromGroups} />
              ),
          },
        ]}
      />
    </>
  );
}
