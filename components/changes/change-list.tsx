'use client';

import { ChevronRight, History } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Badge } from '@/components/badge';
import { LinkButton, TextLink } from '@/components/button';
import { capitalize, formatBytes } from '@/components/format';
import { changesPath, logFilePath } from '@/components/paths';
import { Time } from '@/components/time';
import type { CellView, ChangeView, ShownValue } from '@/server/control/browse/change-view';

const tones = { insert: 'good', update: 'accent', delete: 'bad', truncate: 'warn' } as const;
const PREVIEWED_CELLS = 5;
/** A wider change is drawn only once it is unfolded, so the browser's own search does not see into it. */
const MOST_FOLDED_CELLS = 20;

interface Props {
  group: string;
  changes: ChangeView[];
  /** How many start unfolded. */
  open?: number;
  footer?: ReactNode;
}

export function ChangeList({ group, changes, open = 0, footer }: Props) {
  const [unfolded, setUnfolded] = useState(new Set<string>());
  return (
    <div className="panel overflow-hidden">
      <ol aria-label="Changes" className="divide-y">
        {changes.map((change, at) => (
          <li key={idOf(change)}>
            <details
              open={at < open}
              onToggle={() => setUnfolded((ids) => new Set(ids).add(idOf(change)))}
              className="group"
            >
              <summary className="grid cursor-pointer grid-cols-[1rem_4.5rem_minmax(0,1fr)] items-center gap-x-3 px-3 py-1.5 -outline-offset-2 hover:bg-canvas lg:grid-cols-[1rem_4.5rem_minmax(0,16rem)_minmax(0,1fr)_auto]">
                <ChevronRight className="icon text-muted group-open:rotate-90" />
                <span>
                  <Badge tone={tones[change.op]}>{capitalize(change.op)}</Badge>
                </span>
                <span className="truncate">
                  <span className="font-medium">{change.table}</span> <code className="ml-1 text-xs">{change.key}</code>
                </span>
                <code className="truncate text-xs text-muted max-lg:hidden">{gistOf(change)}</code>
                <span className="max-lg:col-start-3">
                  <Time iso={change.committedAt} />
                </span>
              </summary>
              {(at < open || change.cells.length <= MOST_FOLDED_CELLS || unfolded.has(idOf(change))) && (
                <ChangeDetail group={group} change={change} />
              )}
            </details>
          </li>
        ))}
      </ol>
      {footer && (
        <div className="flex min-h-9 items-center gap-2 border-t px-4 py-1.5 text-xs text-muted">{footer}</div>
      )}
    </div>
  );
}

const idOf = ({ sequence, table, op }: ChangeView) => `${sequence} ${table} ${op}`;

function gistOf({ cells }: ChangeView): string {
  const text = (value?: ShownValue) =>
    value == null ? 'NULL' : (typeof value === 'string' ? value : value.start).slice(0, 40);
  const changed = cells.filter((cell) => cell.changed);
  const known = cells.filter(({ key, before, after }) => !key && (after !== undefined || before != null));
  return (changed.length > 0 ? changed : known)
    .slice(0, PREVIEWED_CELLS)
    .map(
      ({ column, before, after, changed }) =>
        `${column}: ${changed ? `${text(before)} → ` : ''}${text(after === undefined ? before : after)}`,
    )
    .join(',  ');
}

function ChangeDetail({ group, change }: { group: string; change: ChangeView }) {
  const { table, op, key, cells, file, sequence, uow, user } = change;
  return (
    <div className="space-y-2 border-t bg-canvas px-3 py-3 lg:pl-10">
      {cells.length > 0 && (
        <table className="w-full table-fixed rounded-md bg-surface text-xs/5 ring ring-line">
          <thead>
            <tr className="text-left text-muted *:px-3 *:py-1 *:font-medium">
              <th className="w-1/3 lg:w-1/5">Column</th>
              <th className="border-l">Before</th>
              <th className="border-l">After</th>
            </tr>
          </thead>
          <tbody>
            {cells.map((cell) => (
              <tr key={cell.column} className="border-t align-top">
                <th scope="row" className="px-3 py-0.5 text-left font-medium wrap-anywhere">
                  {cell.column} {cell.key && <span className="font-normal text-muted">key</span>}
                </th>
                <ValueCell cell={cell} side="before" exists={op !== 'insert'} />
                <ValueCell cell={cell} side="after" exists={op !== 'delete'} />
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <div className="flex flex-wrap items-center gap-x-5 gap-y-1 text-xs text-muted">
        <span>
          Sequence token <code className="wrap-anywhere text-ink select-all">{sequence}</code>
        </span>
        <span>
          UOW <code className="wrap-anywhere text-ink select-all">{uow}</code>
        </span>
        {user && <span>By {user}</span>}
        <TextLink href={logFilePath(group, file)}>File {file}</TextLink>
        {key !== null && (
          <LinkButton small href={changesPath({ group, table, key })} className="ml-auto">
            <History /> This row’s history
          </LinkButton>
        )}
      </div>
    </div>
  );
}

function ValueCell({ cell, side, exists }: { cell: CellView; side: 'before' | 'after'; exists: boolean }) {
  const tint = !cell.changed ? '' : side === 'before' ? 'bg-bad-soft' : 'bg-good-soft';
  return (
    <td className={`border-l px-3 py-0.5 font-mono wrap-anywhere whitespace-pre-wrap ${tint}`}>
      {exists && <Value value={cell[side]} />}
    </td>
  );
}

function Value({ value }: { value: ShownValue | undefined }) {
  const note = (text: string) => <i className="font-sans text-muted">{text}</i>;
  if (value === undefined) return note('not logged');
  if (value === null) return note('NULL');
  if (typeof value === 'string') return value || note('empty');
  return (
    <>
      {value.start}
      {note(`… ${formatBytes(value.bytes)} in all`)}
    </>
  );
}
