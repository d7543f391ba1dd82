import { notFound } from 'next/navigation';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { Callout } from '@/components/callout';
import { DataTable } from '@/components/data-table';
import { Figures } from '@/components/facts';
import { capitalize, formatBytes, formatCount } from '@/components/format';
import { CdctTools, LoggerTools } from '@/components/operations/logger-tools';
import { describeArchive, describeHolders } from '@/components/operations/retention-text';
import { Section } from '@/components/page-header';
import { WorkerHeader } from '@/components/workers/worker-header';
import { loggerStatistics } from '@/server/control/logger-commands';
import { hasRole } from '@/server/schemas/roles';

export const generateMetadata = workerTitle;

const OPERATIONS = ['inserts', 'updates', 'deletes', 'truncates'] as const;
const SHOWN_TABLES = 50;

export default async function OperationsPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props);
  const { kind, name } = view.worker;
  if (kind !== 'logger') notFound();
  const { retention, encrypted, changes, uows, tables } = await loggerStatistics(actor, name);
  const total = (table: (typeof tables)[number]) => OPERATIONS.reduce((sum, key) => sum + table[key], 0);
  const dba = hasRole(actor, 'dba');
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Operations" />
      {describeHolders(retention).map((text) => (
        <Callout key={text} tone="warn">
          {text}
        </Callout>
      ))}
      <Figures
        figures={{
          [encrypted ? 'Encrypted log files' : 'Log files']: formatCount(retention.files),
          Size: formatBytes(retention.bytes),
          ...(retention.archive && { Archived: describeArchive(retention.archive) }),
          Changes: formatCount(changes),
          UOWs: formatCount(uows),
        }}
      />
      {hasRole(actor, 'operator') && (
        <>
          <LoggerTools name={name} dba={dba} />
          <CdctTools name={name} dba={dba} />
        </>
      )}
      {tables.length > 0 && (
        <Section title="Busiest tables">
          <DataTable
            label="Changes by table"
            rows={tables.toSorted((a, b) => total(b) - total(a)).slice(0, SHOWN_TABLES)}
            columns={[
              { title: 'Table', fills: true, cell: ({ table }) => table },
              ...OPERATIONS.map((key) => ({
                title: capitalize(key),
                numeric: true,
                cell: (table: (typeof tables)[number]) => formatCount(table[key]),
              })),
            ]}
          />
        </Section>
      )}
    </>
  );
}
