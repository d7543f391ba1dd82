import { ScrollText, X } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { cursorOf, readQuery, type SearchParams } from '@/app/query';
import { AuditChange } from '@/components/access/audit-change';
import { apiUrl } from '@/components/api';
import { DownloadButton, LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { Filters, SelectFilter } from '@/components/filters';
import { capitalize, withQuery } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { SlicePager } from '@/components/pager';
import { Time } from '@/components/time';
import { auditChoices, listAudit } from '@/server/control/access/audit-log';

export const metadata = { title: 'Audit log' };

export default async function AuditPage({ searchParams }: { searchParams: SearchParams }) {
  const admin = await requireActor('admin');
  const query = await readQuery(searchParams);
  const { actor, action, subject } = query;
  const filter = { actor, action, subject };
  const [{ actors, actions }, records] = await Promise.all([
    auditChoices(admin),
    listAudit(admin, filter, cursorOf(query)),
  ]);
  const exports = (['csv', 'jsonl'] as const).map((format) => (
    <DownloadButton key={format} href={apiUrl('GET /audit/export', { ...filter, format })}>
      {format === 'csv' ? 'CSV' : 'JSON lines'}
    </DownloadButton>
  ));

  return (
    <>
      <PageHeader title="Audit log" actions={exports}>
        Who changed what, and who viewed rows. Records are kept for good.
      </PageHeader>
      <Filters keep={subject ? { subject } : undefined}>
        <SelectFilter name="actor" label="User" value={actor} options={actors} optional />
        <SelectFilter name="action" label="Action" value={action} options={actions} optional capitalized />
        {subject && (
          <LinkButton href={withQuery({ actor, action })} title="Show every subject">
            <span className="font-normal text-muted">Subject</span> {subject} <X />
          </LinkButton>
        )}
      </Filters>
      {records.items.length > 0 ? (
        <DataTable
          label="Audit records"
          rows={records.items}
          footer={<SlicePager slice={records} query={query} />}
          columns={[
            { title: 'Time (UTC)', cell: ({ at }) => <Time iso={at} /> },
            {
              title: 'User',
              cell: (record) => (
                <>
                  <span className="font-medium">{record.actor}</span>
                  {record.via && <span className="block text-xs text-muted">{record.via}</span>}
                </>
              ),
            },
            { title: 'Action', cell: (record) => capitalize(record.action) },
            {
              title: 'Subject',
              cell: (record) => (
                <TextLink href={withQuery({ subject: record.subject })} className="block max-w-64 truncate">
                  {record.subject}
                </TextLink>
              ),
            },
            {
              title: 'Change',
              wraps: true,
              cell: ({ id, before, after }) => <AuditChange key={id} before={before} after={after} />,
            },
          ]}
        />
      ) : (
        <EmptyState icon={ScrollText} title="No record matches">
          <TextLink href="/audit">Clear the filters</TextLink>
        </EmptyState>
      )}
    </>
  );
}
