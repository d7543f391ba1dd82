import { Search, SearchX } from 'lucide-react';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { type Query, readQuery, type SearchParams, wholeNumber } from '@/app/query';
import { Button, LinkButton, TextLink } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { ChangeList } from '@/components/changes/change-list';
import { EmptyState } from '@/components/empty-state';
import { Filters, SelectFilter, TextFilter } from '@/components/filters';
import { plural, withQuery } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { logFilePath } from '@/components/paths';
import { OPERATION_NAMES } from '@/server/changes/block';
import type { Actor } from '@/server/control/actor';
import { searchChanges } from '@/server/control/browse/search';
import { listGroupNames } from '@/server/control/views/groups';
import { toProblem } from '@/server/errors';

export const metadata = { title: 'Changes' };

export default async function ChangesPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor('dba');
  const query = await readQuery(searchParams);
  const groups = await listGroupNames(actor);
  const group = query.group ?? groups[0];
  if (group !== undefined && !groups.includes(group)) notFound();
  const file = wholeNumber(query.file);
  const inFile = group !== undefined && file !== undefined;
  const order = (query.order ?? (inFile ? 'oldest' : 'newest')) === 'oldest' ? 'oldest' : 'newest';

  return (
    <>
      <PageHeader
        title={inFile ? `Changes in file ${file}` : 'Changes'}
        parent={inFile ? { title: `File ${file} of ${group}`, href: logFilePath(group, file) } : undefined}
        actions={
          inFile && (
            <LinkButton href={withQuery({ ...query, file: undefined, resume: undefined })}>
              Search every file
            </LinkButton>
          )
        }
      >
        What the log files hold. Each look is recorded in the audit log.
      </PageHeader>
      {group === undefined ? (
        <EmptyState icon={Search} title="Nothing is logged yet">
          <p>
            Once a <TextLink href="/setup">flow is set up</TextLink>, you can search its changes here.
          </p>
        </EmptyState>
      ) : (
        <>
          <Filters onEnter keep={inFile ? { group, file: query.file } : undefined}>
            {!inFile && <SelectFilter name="group" label="Group" value={group} options={groups} />}
            <TextFilter
              name="table"
              label="Table"
              value={query.table}
              placeholder="All, a name or a pattern"
              className="min-w-56 flex-1"
            />
            <TextFilter
              name="key"
              label="Key"
              value={query.key}
              placeholder="42, or 42, 3 for two columns"
              className="min-w-56 flex-1"
            />
            <div className="flex w-full flex-wrap gap-2">
              <TextFilter
                name="from"
                label="From (UTC)"
                value={query.from}
                placeholder="YYYY-MM-DD hh:mm"
                className="min-w-56 flex-1"
              />
              <TextFilter
                name="to"
                label="To"
                value={query.to}
                placeholder="YYYY-MM-DD hh:mm"
                className="min-w-48 flex-1"
              />
              <SelectFilter
                name="op"
                label="Operation"
                value={query.op}
                options={Object.values(OPERATION_NAMES)}
                optional
                capitalized
              />
              <SelectFilter name="order" label="Start at" value={order} options={['newest', 'oldest']} capitalized />
              <Button type="submit" variant="primary">
                <Search /> Search
              </Button>
            </div>
          </Filters>
          <Results actor={actor} group={group} query={query} order={order} />
        </>
      )}
    </>
  );
}

async function Results({
  actor,
  group,
  query,
  order,
}: {
  actor: Actor;
  group: string;
  query: Query;
  order: 'newest' | 'oldest';
}) {
  const { table, key, op, from, to, resume } = query;
  const search = { table, key, op, from, to, resume, order, file: wholeNumber(query.file) };
  const found = await searchChanges(actor, group, search).catch(toProblem);
  if ('code' in found) return <ProblemNote problem={found} />;
  const { changes, next } = found;
  const onward = next && (
    <LinkButton small href={withQuery({ ...query, resume: next })}>
      {changes.length === 0 ? 'Search on' : order === 'newest' ? 'Older' : 'Newer'}
    </LinkButton>
  );
  if (changes.length === 0) {
    return (
      <EmptyState
        icon={SearchX}
        title={next ? 'No match so far' : resume ? 'No more changes match' : 'No change matches'}
      >
        <p>
          {next
            ? `The search has reached file ${next}. A table or a time makes it quicker.`
            : 'Rows that were only loaded, and have not changed since, are not in the log.'}
        </p>
        {onward}
      </EmptyState>
    );
  }
  const footer = (
    <>
      <p className="mr-auto">
        {plural(changes.length, 'change')}, {order} first{next ? '. There may be more.' : '.'}
      </p>
      {resume && (
        <LinkButton small href={withQuery({ ...query, resume: undefined })}>
          Back to the {order}
        </LinkButton>
      )}
      {onward}
    </>
  );
  return <ChangeList key={withQuery(query)} group={group} changes={changes} open={key ? 1 : 0} footer={footer} />;
}
