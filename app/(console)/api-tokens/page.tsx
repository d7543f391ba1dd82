import { KeyRound } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { CreateToken, RevokeToken } from '@/components/access/token-actions';
import { Badge } from '@/components/badge';
import { LinkButton } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { PageHeader } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { Time } from '@/components/time';
import { listTokens } from '@/server/control/access/api-tokens';
import { ROLE_TITLES } from '@/server/schemas/roles';

export const metadata = { title: 'API tokens' };

export default async function ApiTokensPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const tokens = await listTokens(actor, wholeNumber(query.page));
  const timeOrNever = (iso: string | null) => (iso ? <Time iso={iso} /> : <span className="text-muted">Never</span>);
  const actions = (
    <>
      <LinkButton href="/api-reference">API reference</LinkButton>
      <CreateToken upTo={actor.role} />
    </>
  );

  return (
    <>
      <PageHeader title="API tokens" actions={actions}>
        A token acts for its user, and never with a higher role than they have.
      </PageHeader>
      {tokens.total > 0 ? (
        <DataTable
          label="API tokens"
          rows={tokens.items}
          footer={<PagePager page={tokens} query={query} noun="token" />}
          columns={[
            { title: 'Name', cell: ({ name }) => <span className="font-medium">{name}</span> },
            { title: 'User', cell: ({ user }) => user },
            { title: 'Role', cell: ({ role }) => ROLE_TITLES[role] },
            { title: 'Created (UTC)', cell: ({ createdAt }) => <Time iso={createdAt} /> },
            { title: 'Last used (UTC)', cell: ({ lastUsedAt }) => timeOrNever(lastUsedAt) },
            {
              title: 'Expires (UTC)',
              cell: ({ expired, expiresAt }) => (expired ? <Badge tone="warn">Expired</Badge> : timeOrNever(expiresAt)),
            },
            { title: 'Actions', actions: true, cell: ({ id, name }) => <RevokeToken key={id} id={id} name={name} /> },
          ]}
        />
      ) : (
        <EmptyState icon={KeyRound} title="No API tokens">
          <p>Create one for each script or monitor that calls the API, so that each can be revoked by itself.</p>
        </EmptyState>
      )}
    </>
  );
}
