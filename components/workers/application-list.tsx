import { ArrowRightFromLine, Plus, Radio } from 'lucide-react';
import { AutoRefresh } from '@/components/auto-refresh';
import { LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { EmptyState } from '@/components/empty-state';
import { withQuery } from '@/components/format';
import { PageHeader } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import type { Flow } from '@/server/control/views/overview';
import type { ApplicationKind } from '@/server/schemas/config';
import { ConnectionName, workerColumns } from './columns';

const words = {
  extraction: {
    title: 'Extractions',
    icon: ArrowRightFromLine,
    does: 'Each delivers a group’s changes to a database or to files.',
  },
  publisher: { title: 'Publishers', icon: Radio, does: 'Each delivers a group’s changes to Kafka.' },
};

export function ApplicationList({
  kind,
  flows,
  mayDefine,
}: {
  kind: ApplicationKind;
  flows: Flow[];
  mayDefine: boolean;
}) {
  const { title, icon, does } = words[kind];
  const rows = flows.flatMap(({ group, deliveries }) =>
    deliveries.filter(({ worker }) => worker.kind === kind).map((delivery) => ({ ...delivery, group })),
  );
  const create = mayDefine && (
    <LinkButton variant="primary" href={`/setup${withQuery({ group: flows[0]?.group, kind })}`}>
      <Plus /> New {kind}
    </LinkButton>
  );
  return (
    <>
      <AutoRefresh />
      <PageHeader title={title} actions={rows.length > 0 && create}>
        {does}
      </PageHeader>
      {rows.length === 0 ? (
        <EmptyState icon={icon} title={`No ${kind}s yet`}>
          {create ? <div className="pt-2">{create}</div> : <p>A DBA or an Admin can add one.</p>}
        </EmptyState>
      ) : (
        <DataTable
          label={title}
          rows={rows}
          columns={workerColumns<(typeof rows)[number]>([
            {
              title: 'Group',
              cell: ({ group }) => <TextLink href={workerPath({ kind: 'logger', name: group })}>{group}</TextLink>,
            },
            { title: 'Target', cell: ({ target }) => <ConnectionName connection={target} /> },
          ])}
        />
      )}
    </>
  );
}
