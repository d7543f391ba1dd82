'use client';

import { useState } from 'react';
import { api } from '@/components/api';
import { Badge } from '@/components/badge';
import { Button } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { Dialog } from '@/components/dialog';
import { CheckboxField } from '@/components/fields';
import { plural } from '@/components/format';
import { useRequest } from '@/components/use-request';
import { Waiting } from '@/components/waiting';

interface Props {
  connection: string;
  table: string;
  /** Undefined for all of them, present and future. */
  columns: string[] | undefined;
  onChange: (columns: string[] | undefined) => void;
}

/** The columns that a table has in the source today, to choose from. */
export function ColumnChoice({ connection, table, columns, onChange }: Props) {
  const { data: shape, problem } = useRequest(
    (signal) => api('GET /connections/{name}/columns', { name: connection, table }, signal),
    `${connection} ${table}`,
  );
  if (!shape) return problem ? <ProblemNote problem={problem} /> : <Waiting>Reading the columns…</Waiting>;
  const all = shape.columns.map(({ name }) => name);
  const chosen = columns ?? all;
  return (
    <div className="space-y-3">
      <ul aria-label="Columns" className="panel max-h-72 overflow-y-auto py-1">
        {shape.columns.map(({ name, nativeType }, at) => (
          <li key={name} className="flex h-8 items-center gap-2 px-3 hover:bg-canvas">
            <label className="flex h-full min-w-0 flex-1 items-center gap-2.5">
              <input
                type="checkbox"
                checked={chosen.includes(name)}
                disabled={shape.key.includes(at) && chosen.includes(name)}
                onChange={({ target }) =>
                  onChange(all.filter((other) => (other === name ? target.checked : chosen.includes(other))))
                }
              />
              <span className="truncate">{name}</span>
            </label>
            {shape.key.includes(at) && <Badge>Key</Badge>}
            <code className="max-w-1/2 truncate text-xs text-muted">{nativeType}</code>
          </li>
        ))}
      </ul>
      <CheckboxField
        label="All columns, also those added later"
        checked={!columns}
        onChange={({ target }) => onChange(target.checked ? undefined : all)}
      />
    </div>
  );
}

export function ColumnsButton(props: Props) {
  const [open, setOpen] = useState(false);
  const { table, columns } = props;
  const label = columns ? plural(columns.length, 'column') : 'All columns';
  return (
    <>
      <Button small variant="quiet" aria-label={`${label} of ${table}`} onClick={() => setOpen(true)}>
        {label}…
      </Button>
      {open && (
        <Dialog title={`Columns of ${table}`} onClose={() => setOpen(false)}>
          <ColumnChoice {...props} />
          <div className="flex justify-end">
            <Button variant="primary" onClick={() => setOpen(false)}>
              Done
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
