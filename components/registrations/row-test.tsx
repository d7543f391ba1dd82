'use client';

import { FlaskConical, RotateCw } from 'lucide-react';
import { useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { ChangeList } from '@/components/changes/change-list';
import { EmptyState } from '@/components/empty-state';
import { Section } from '@/components/page-header';
import { useSettled } from '@/components/settings/use-settled';
import { useRequest } from '@/components/use-request';
import type { ExtractionMapConfig } from '@/server/schemas/extraction-map';

/** Shows rows only when asked, and from then on follows the map as it is edited. */
export function RowTest({ id, group, map }: { id: string; group: string; map: ExtractionMapConfig }) {
  const [started, setStarted] = useState(false);
  const draft = useSettled(JSON.stringify(map));
  const { data, problem, pending, again } = useRequest(
    async (signal) => (started ? api('POST /registrations/{id}/row-test', { id, map }, signal) : undefined),
    started ? draft : '',
  );
  return (
    <Section
      title="Row test"
      note="The table’s newest logged changes, as this map delivers them."
      actions={
        <Button pending={started && pending} onClick={() => (started ? again() : setStarted(true))}>
          {started ? <RotateCw /> : <FlaskConical />} Run the row test
        </Button>
      }
    >
      <ProblemNote problem={problem} />
      {data?.changes.length === 0 && (
        <EmptyState icon={FlaskConical} heading="h3" title="No recent change to this table is in the log">
          <p>Change a row in the source, and run the test again. The map delivers {data.columns.join(', ')}.</p>
        </EmptyState>
      )}
      {data && data.changes.length > 0 && <ChangeList group={group} changes={data.changes} open={1} />}
    </Section>
  );
}
