'use client';

import { FlaskConical, RotateCw } from 'lucide-react';
import { useState } from 'react';
import { api } from '@/components/api';
import { Badge } from '@/components/badge';
import { Button } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { ChangeList } from '@/components/changes/change-list';
import { EmptyState } from '@/components/empty-state';
import { Section } from '@/components/page-header';
import { useSettled } from '@/components/settings/use-settled';
import { useRequest } from '@/components/use-request';
import type { MappingConfig } from '@/server/schemas/mapping';
import { summarizePreview } from './summary';

interface Props {
  name: string;
  group: string;
  table: string;
  mapping: MappingConfig;
}

/** Checks the mapping as it is typed. Rows are shown, and their viewing audited, only once they are asked for. */
export function MappingPreview({ name, group, table, mapping }: Props) {
  const [rows, setRows] = useState(false);
  const draft = useSettled(JSON.stringify(mapping));
  const { data, problem, pending, again } = useRequest(
    (signal) => api('POST /applications/{name}/mapping-preview', { name, table, mapping, rows }, signal),
    `${rows} ${draft}`,
  );
  const hashes = Object.values(mapping.columns ?? {}).some(({ mask }) => mask === 'hash');
  return (
    <Section
      title="Preview"
      note="What the target gets, checked as you type."
      actions={
        <Button pending={rows && pending} onClick={() => (rows ? again() : setRows(true))}>
          {rows ? <RotateCw /> : <FlaskConical />} Try it on real changes
        </Button>
      }
    >
      <ProblemNote problem={problem} />
      {data && (
        <ul
          aria-label="Delivered columns"
          className="panel grid gap-x-6 gap-y-1 px-4 py-3 sm:grid-cols-2 xl:grid-cols-3"
        >
          {data.columns.map((column) => (
            <li key={column.name} className="flex min-w-0 items-center gap-2">
              <span className="truncate font-medium">{column.name}</span>
              <code className="truncate text-xs text-muted">{column.nativeType}</code>
              {column.key && <Badge>Key</Badge>}
            </li>
          ))}
        </ul>
      )}
      {data?.problems.map((one) => (
        <ProblemNote key={one.message} problem={one} tone="warn" />
      ))}
      {data && rows && !pending && data.changes.length === 0 && (
        <EmptyState icon={FlaskConical} heading="h3" title="No recent change would be delivered">
          <p>{data.tried > 0 ? summarizePreview(data) : 'Change a row in the source, and try again.'}</p>
        </EmptyState>
      )}
      {data && data.changes.length > 0 && (
        <ChangeList
          group={group}
          changes={data.changes}
          open={1}
          footer={`${summarizePreview(data)}${hashes ? ' Hashes here are made with a stand-in key.' : ''}`}
        />
      )}
    </Section>
  );
}
