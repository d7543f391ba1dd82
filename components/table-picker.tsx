'use client';

import { Search } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { nameMatcher } from '@/server/control/views/names';
import { Button } from './button';
import { formatCount, plural } from './format';

/** Rows are added as the list is scrolled, so that thousands of tables stay quick. */
const ROWS_AT_ONCE = 100;

interface Props {
  tables: string[];
  chosen: ReadonlySet<string>;
  onChange: (chosen: Set<string>) => void;
  /** At the right of a chosen table's row. */
  extra?: (table: string) => ReactNode;
}

export function TablePicker({ tables, chosen, onChange, extra }: Props) {
  const [search, setSearch] = useState('');
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  const matching = tables.filter(nameMatcher(search));
  const allChosen = matching.every((table) => chosen.has(table));
  const set = (some: string[], wanted: boolean) => {
    const next = new Set(chosen);
    for (const table of some) next[wanted ? 'add' : 'delete'](table);
    onChange(next);
  };
  return (
    <div className="panel">
      <div className="flex flex-wrap items-center gap-2 border-b p-2">
        <div className="relative flex min-w-40 flex-1 items-center">
          <Search className="icon pointer-events-none absolute left-2.5 size-3.5 text-muted" />
          <input
            type="search"
            aria-label="Search tables"
            placeholder={`Search ${plural(tables.length, 'table')}`}
            spellCheck={false}
            className="field w-full pl-8"
            value={search}
            onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
            onChange={({ target }) => {
              setSearch(target.value);
              setShown(ROWS_AT_ONCE);
            }}
          />
        </div>
        <Button disabled={matching.length === 0} onClick={() => set(matching, !allChosen)}>
          {allChosen && matching.length > 0 ? 'Clear' : 'Select'}{' '}
          {search.trim() ? `${formatCount(matching.length)} found` : 'all'}
        </Button>
      </div>
      <ul
        key={search}
        aria-label="Tables"
        className="max-h-80 overflow-y-auto py-1"
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
          if (scrollTop + 2 * clientHeight > scrollHeight && shown < matching.length) setShown(shown + ROWS_AT_ONCE);
        }}
      >
        {matching.slice(0, shown).map((table) => (
          <li key={table} className="flex h-8 items-center gap-2 pr-2 hover:bg-canvas">
            <label className="flex h-full min-w-0 flex-1 cursor-pointer items-center gap-2.5 pl-3">
              <input
                type="checkbox"
                checked={chosen.has(table)}
                onChange={({ target }) => set([table], target.checked)}
              />
              <span className="truncate">{table}</span>
            </label>
            {chosen.has(table) && extra?.(table)}
          </li>
        ))}
        {matching.length === 0 && (
          <li className="py-6 text-center text-muted">
            {tables.length > 0 ? 'No table matches.' : 'There are no tables to choose.'}
          </li>
        )}
      </ul>
      <p role="status" className="border-t px-3 py-2 text-xs text-muted">
        {formatCount(chosen.size)} of {plural(tables.length, 'table')} chosen
      </p>
    </div>
  );
}
