import type { ReactNode } from 'react';
import { Badge } from '@/components/badge';
import { capitalize, plural } from '@/components/format';
import { Time } from '@/components/time';
import type { RowImage } from '@/server/changes/row';
import type { ParkedRow } from '@/server/control/parked-rows';
import { ParkedButtons } from './parked-buttons';

const SHOWN_CHARACTERS = 200;

export function ParkedList({ name, rows, footer }: { name: string; rows: ParkedRow[]; footer: ReactNode }) {
  return (
    <div className="panel">
      <ol aria-label="Parked rows" className="divide-y">
        {rows.map(({ id, table, key, reason, parkedAt, changes, first }) => (
          <li key={id} className="space-y-1.5 px-4 py-3 wrap-anywhere">
            <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
              <span className="text-muted tabular-nums">Row {id}</span>
              <span className="font-medium">{table}</span>
              <code className="mr-auto text-xs">{key}</code>
              <Time iso={parkedAt} />
              <ParkedButtons name={name} row={id} />
            </div>
            <p>{reason}</p>
            <ol aria-label={`Waiting changes of row ${id}`} className="space-y-1">
              {first.map(({ op, before, after }, at) => (
                <li key={at} className="grid grid-cols-[4.5rem_minmax(0,1fr)] items-baseline">
                  <span>
                    <Badge>{capitalize(op)}</Badge>
                  </span>
                  <code className="text-xs text-muted">{describeImage(after ?? before ?? {})}</code>
                </li>
              ))}
            </ol>
            {changes > first.length && (
              <p className="text-xs text-muted">And {plural(changes - first.length, 'later change')}.</p>
            )}
          </li>
        ))}
      </ol>
      <div className="flex min-h-9 items-center gap-2 border-t px-4 py-1.5 text-xs text-muted">{footer}</div>
    </div>
  );
}

function describeImage(image: RowImage): string {
  const shown = (value: string) => (value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}…` : value);
  return Object.entries(image)
    .map(([column, value]) => `${column} = ${value === null ? 'NULL' : shown(value)}`)
    .join(', ');
}
