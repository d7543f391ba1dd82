'use client';

import { useState } from 'react';
import { api, type ApiInput } from '@/components/api';
import { ProblemNote } from '@/components/callout';
import { CodeBlock } from '@/components/code-block';
import { Select } from '@/components/fields';
import { useRequest } from '@/components/use-request';
import { Waiting } from '@/components/waiting';
import { useSettled } from './use-settled';

type Request = ApiInput<'POST /previews'>;

/** The table or the message that one source table becomes under these settings, as they are typed. */
export function TargetPreview({
  tables,
  request,
}: {
  tables: string[];
  request: (table: string) => Omit<Request, 'table'>;
}) {
  const [picked, setPicked] = useState('');
  const table = tables.includes(picked) ? picked : tables[0];
  const asked = useSettled(table === undefined ? '' : JSON.stringify({ ...request(table), table }));
  const { data, problem, pending } = useRequest(
    async (signal) => (asked ? (await api('POST /previews', JSON.parse(asked) as Request, signal)).parts : []),
    asked,
  );
  return (
    <section aria-label="Preview" aria-busy={pending} className="panel top-6 space-y-3 p-4 xl:sticky">
      <div className="flex items-center justify-between gap-3">
        <h2 className="font-semibold">Preview</h2>
        {table !== undefined && (
          <Select
            aria-label="Table to preview"
            className="w-56"
            options={tables}
            value={table}
            onChange={({ target }) => setPicked(target.value)}
          />
        )}
      </div>
      {table === undefined && <p className="text-muted">Choose a table to see what it becomes.</p>}
      {pending && !data && !problem && <Waiting>Asking the target…</Waiting>}
      <ProblemNote problem={problem} tone="warn" />
      {data?.map(({ title, text }) => (
        <div key={title} className="space-y-1.5">
          <h3 className="wrap-anywhere text-muted">{title}</h3>
          <CodeBlock text={text} scrolls />
        </div>
      ))}
    </section>
  );
}
