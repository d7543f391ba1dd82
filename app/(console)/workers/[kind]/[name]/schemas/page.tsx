import { notFound } from 'next/navigation';
import { readQuery } from '@/app/query';
import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { Callout, ProblemNote } from '@/components/callout';
import { CodeBlock } from '@/components/code-block';
import { Facts } from '@/components/facts';
import { Filters, SelectFilter } from '@/components/filters';
import { RefreshSchemaButton } from '@/components/workers/worker-buttons';
import { WorkerHeader } from '@/components/workers/worker-header';
import { publisherSchemas } from '@/server/control/avro-schemas';
import { listDeliveredTables } from '@/server/control/views/tokens';
import { toProblem } from '@/server/errors';
import { hasRole } from '@/server/schemas/roles';

export const generateMetadata = workerTitle;

export default async function SchemasPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props);
  const { kind, name } = view.worker;
  if (kind !== 'publisher') notFound();
  const tables = await listDeliveredTables(actor, name);
  const table = (await readQuery(props.searchParams)).table ?? tables[0];
  const found = await publisherSchemas(actor, name, table).then(([first]) => first!, toProblem);
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Schemas" />
      <div className="flex flex-wrap justify-between gap-2">
        <Filters>
          <SelectFilter name="table" label="Table" value={table} options={tables} />
        </Filters>
        {table && hasRole(actor, 'dba') && <RefreshSchemaButton name={name} table={table} />}
      </div>
      {'code' in found ? (
        <ProblemNote problem={found} />
      ) : (
        <>
          {found.leftOut.length > 0 && (
            <Callout tone="warn">Until the schema is refreshed, messages leave out {found.leftOut.join(', ')}.</Callout>
          )}
          <Facts facts={{ Topic: found.topic, ...(found.subject && { 'Registry subject': found.subject }) }} />
          {found.wrapper !== undefined && <CodeBlock text={JSON.stringify(found.wrapper, null, 2)} />}
          <CodeBlock text={JSON.stringify(found.schema, null, 2)} />
        </>
      )}
    </>
  );
}
