import { History, SearchX } from 'lucide-react';
import Link from 'next/link';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { cursorOf, type Query, readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Filters, SearchFilter, SelectFilter } from '@/components/filters';
import { capitalize, withQuery } from '@/components/format';
import { PageHeader, Section } from '@/components/page-header';
import { PagePager, SlicePager } from '@/components/pager';
import { workerPath } from '@/components/paths';
import { Time } from '@/components/time';
import { SequenceToken, Token } from '@/components/token';
import type { Actor } from '@/server/control/actor';
import { listApplications, listCurrentTokens, listTokenHistory, type TokenEntry } from '@/server/control/views/tokens';
import { requireWorker } from '@/server/control/workers/identity';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Restart tokens' };

export default async function TokensPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const names = (await listApplications(actor)).map(({ name }) => name);
  const application = query.application ?? names[0];
  if (application !== undefined && !names.includes(application)) notFound();

  return (
    <>
      <PageHeader
        title="Restart tokens"
        actions={
          application !== undefined && (
            <Filters>
              <SelectFilter name="application" label="Application" value={application} options={names} />
            </Filters>
          )
        }
      >
        What each application has delivered, and where it would resume.
      </PageHeader>
      {application === undefined ? (
        <EmptyState icon={History} title="No applications yet">
          <p>
            Once a <TextLink href="/setup">flow is set up</TextLink>, its tokens are listed here.
          </p>
        </EmptyState>
      ) : (
        <>
          {!query.table && <CurrentTokens actor={actor} application={application} query={query} />}
          <TokenHistory actor={actor} application={application} query={query} />
        </>
      )}
    </>
  );
}

interface Props {
  actor: Actor;
  application: string;
  query: Query;
}

const tokenColumns: Column<{ token: TokenEntry | null }>[] = [
  {
    title: 'Sequence token',
    cell: ({ token }) => (token ? <SequenceToken value={token.sequence} /> : <Badge>Not started</Badge>),
  },
  { title: 'Restart token', cell: ({ token }) => token && <Token value={token.restart} /> },
  {
    title: 'Moved by',
    cell: ({ token }) =>
      token && (
        <Badge tone={token.reason === 'commit' ? 'neutral' : 'accent'}>
          {capitalize(token.reason)}
          {token.actor && ` by ${token.actor}`}
        </Badge>
      ),
  },
  { title: 'Time (UTC)', numeric: true, cell: ({ token }) => token && <Time iso={token.at} /> },
];

function TableLink({ application, table }: { application: string; table: string }) {
  return (
    <TextLink href={withQuery({ application, table })} className="font-medium">
      {table}
    </TextLink>
  );
}

async function CurrentTokens({ actor, application, query }: Props) {
  const { search } = query;
  const tables = await listCurrentTokens(actor, application, { search, page: wholeNumber(query.page) });
  return (
    <Section
      title="Current tokens"
      note="As last reported. The target holds the exact ones."
      actions={
        <Filters keep={{ application }}>
          <SearchFilter label="Search tables" value={search} />
        </Filters>
      }
    >
      {tables.total === 0 ? (
        <EmptyState icon={SearchX} heading="h3" title={search ? 'No table matches' : 'No active tables'} />
      ) : (
        <DataTable
          label="Current tokens"
          rows={tables.items}
          footer={<PagePager page={tables} query={query} noun="table" />}
          columns={[
            { title: 'Table', cell: ({ table }) => <TableLink application={application} table={table} /> },
            ...tokenColumns,
          ]}
        />
      )}
    </Section>
  );
}

async function TokenHistory({ actor, application, query }: Props) {
  const { table } = query;
  const history = await listTokenHistory(actor, application, { table, ...cursorOf(query) });
  const restartPage = `${workerPath(await requireWorker(application))}/restart`;
  const moveColumn: Column<{ token: TokenEntry }> = {
    title: 'Actions',
    actions: true,
    cell: ({ token: { id } }) => <TextLink href={restartPage + withQuery({ entry: id })}>Move to entry {id}…</TextLink>,
  };
  return (
    <Section
      title={table ? `History of ${table}` : 'History'}
      note={table ? 'The moves that it made alone. Otherwise it moves with all the tables.' : 'Newest first.'}
      actions={
        table && (
          <Link href={withQuery({ application })} prefetch={false} className="button">
            Show all tables
          </Link>
        )
      }
    >
      {history.items.length === 0 ? (
        <EmptyState icon={History} heading="h3" title={table ? 'It has never moved alone' : 'No token has moved yet'}>
          {!table && <p>The first appears once this application has run.</p>}
        </EmptyState>
      ) : (
        <DataTable
          label="Token history"
          rows={history.items.map((token) => ({ token }))}
          footer={(history.newer ?? history.older) && <SlicePager slice={history} query={query} />}
          columns={[
            {
              title: 'Table',
              cell: ({ token }) =>
                token.table === null ? (
                  <span className="text-muted">All tables</span>
                ) : (
                  <TableLink application={application} table={token.table} />
                ),
            },
            ...tokenColumns,
            ...(hasRole(actor, 'dba') ? [moveColumn] : []),
          ]}
        />
      )}
    </Section>
  );
}
