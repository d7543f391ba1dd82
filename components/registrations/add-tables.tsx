'use client';

import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { api } from '@/components/api';
import { plural, withQuery } from '@/components/format';
import { ReviewedForm } from '@/components/settings/reviewed-form';
import type { ConnectionView } from '@/server/control/views/connection';
import { entriesOf, NO_TABLES, SourceTables } from './source-tables';

export function AddTables({
  group,
  connection,
  registered,
}: {
  group: string;
  connection: ConnectionView;
  registered: string[];
}) {
  const router = useRouter();
  const [choice, setChoice] = useState(NO_TABLES);
  return (
    <ReviewedForm
      title={`Add ${plural(choice.tables.size, 'table')} to ${group}`}
      changed={choice.tables.size > 0}
      proposal={(dryRun) => api('PATCH /groups/{name}', { name: group, tables: entriesOf(choice), dryRun })}
      onApplied={() => router.push(`/registrations${withQuery({ group })}`)}
    >
      <SourceTables connection={connection} except={registered} choice={choice} onChange={setChoice} />
    </ReviewedForm>
  );
}
