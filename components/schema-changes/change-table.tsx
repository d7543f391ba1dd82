import type { ReactNode } from 'react';
import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { workerPath } from '@/components/paths';
import { Time } from '@/components/time';
import type { SchemaChangeView } from '@/server/control/schema-changes/views';
import { OPEN_STATES, STATE_TITLES, WAITING_STATES } from '@/server/schemas/schema-changes';
import { ApproveButton, DeclineButton } from './decision-buttons';

const tones = {
  followed: 'good',
  approved: 'good',
  asking: 'warn',
  held: 'warn',
  ignored: 'neutral',
  declined: 'neutral',
} as const;

interface Props {
  label: string;
  changes: SchemaChangeView[];
  /** Every change in view, if the user may decide on them. */
  decidable?: SchemaChangeView[];
  footer?: ReactNode;
}

export function ChangeTable({ label, changes, decidable, footer }: Props) {
  const open = decidable?.filter(({ state }) => OPEN_STATES.includes(state)).sort((a, b) => a.id - b.id) ?? [];
  const actions: Column<SchemaChangeView> = {
    title: 'Actions',
    actions: true,
    cell(change) {
      const { application, table, state } = change;
      const together = open.filter((other) => other.application === application && other.table === table);
      if (!together.includes(change)) return null;
      const effects = [...new Set(together.flatMap((other) => other.effects))];
      return (
        <div key={change.id} className="flex justify-end gap-1">
          {WAITING_STATES.includes(state) && <DeclineButton application={application} table={table} />}
          <ApproveButton application={application} table={table} effects={effects} />
        </div>
      );
    },
  };
  const columns: Column<SchemaChangeView>[] = [
    {
      title: 'Table',
      cell: ({ table, at }) => (
        <>
          <p className="font-medium">{table}</p>
          <p className="text-xs">
            <Time iso={at} />
          </p>
        </>
      ),
    },
    { title: 'In the source', wraps: true, cell: ({ changes }) => <Lines lines={changes} /> },
    {
      title: 'Delivered by',
      cell: ({ kind, application }) => (
        <TextLink href={workerPath({ kind, name: application })}>{application}</TextLink>
      ),
    },
    { title: 'In its target', wraps: true, cell: ({ effects }) => <Lines lines={effects} /> },
    {
      title: 'State',
      cell: ({ state, decidedBy }) => (
        <>
          <Badge tone={tones[state]}>{STATE_TITLES[state]}</Badge>
          {decidedBy && <span className="ml-1.5 text-xs text-muted">by {decidedBy}</span>}
        </>
      ),
    },
  ];
  const decides = changes.some((change) => open.includes(change));
  return <DataTable label={label} rows={changes} columns={decides ? [...columns, actions] : columns} footer={footer} />;
}

function Lines({ lines }: { lines: string[] }) {
  return (
    <ul className="wrap-anywhere">
      {lines.map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ul>
  );
}
