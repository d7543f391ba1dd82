import { GitCompareArrows } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { cursorOf, readQuery, type SearchParams } from '@/app/query';
import { AutoRefresh } from '@/components/auto-refresh';
import { Badge } from '@/components/badge';
import { EmptyState } from '@/components/empty-state';
import { Filters, SelectFilter } from '@/components/filters';
import { PageHeader, Section } from '@/components/page-header';
import { SlicePager } from '@/components/pager';
import { ChangeTable } from '@/components/schema-changes/change-table';
import { Notice } from '@/components/workers/worker-notices';
import { listSchemaChanges } from '@/server/control/schema-changes/views';
import { workerStatuses } from '@/server/control/status';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Schema changes' };

export default async function SchemaChangesPage({ searchParams }: { searchParams: SearchParams }) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const names = (await workerStatuses(actor)).flatMap(({ kind, name }) => (kind === 'logger' ? [] : name));
  const application = names.find((name) => name === query.application);
  const { waiting, past, skipped } = await listSchemaChanges(actor, application, cursorOf(query));
  const decidable = hasRole(actor, 'dba') ? [...waiting, ...past.items] : undefined;

  return (
    <>
      <AutoRefresh everyMs={5000} />
      <PageHeader
        title="Schema changes"
        badge={waiting.length > 0 && <Badge tone="warn">{waiting.length} waiting</Badge>}
      >
        What has changed in source tables, and what that does to each target table and message schema.
      </PageHeader>
      {names.length > 1 && (
        <Filters>
          <SelectFilter name="application" label="Application" value={application} options={names} optional />
        </Filters>
      )}
      {skipped.map(({ group, table, message, fix }) => (
        <Notice
          key={`${group} ${table}`}
          tone="warn"
          title={`${table} is not registered in ${group}`}
          message={message}
          fix={fix}
        />
      ))}
      {waiting.length > 0 && (
        <Section title="Waiting for approval" note="Rows flow meanwhile, and no target loses data.">
          <ChangeTable label="Changes that wait for approval" changes={waiting} decidable={decidable} />
        </Section>
      )}
      {past.items.length > 0 && (
        <Section title="History">
          <ChangeTable
            label="Earlier schema changes"
            changes={past.items}
            decidable={decidable}
            footer={(past.newer ?? past.older) && <SlicePager slice={past} query={query} />}
          />
        </Section>
      )}
      {waiting.length + past.items.length === 0 && (
        <EmptyState icon={GitCompareArrows} title="No source table has changed">
          <p>Added, renamed, retyped and dropped columns appear here, as do new tables that match a pattern.</p>
        </EmptyState>
      )}
    </>
  );
}
