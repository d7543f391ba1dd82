import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { qualifiedName, type TableName } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import { APPLY_FIX, tableGap } from '@/server/sources/driver/faults';
import { fault } from '@/server/sources/driver/tables';
import type { CapturedTable, TableSelection } from '@/server/sources/source';

export const digestOf = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 16).toUpperCase();

/**
 * A column joins a change table some time after it joins its table, and the values that it got in between are in
 * neither. So the captured columns are part of a table's id: one more makes `apply` register and load it afresh.
 */
export function tableIdOf(identity: string, { columns }: TableSelection, captured: (string | number)[]): string {
  return columns ? identity : `${identity}/${digestOf(JSON.stringify(captured))}`;
}

/** How many of today's captured columns the table was registered with. Until `apply` runs, the rest are left out. */
export function registeredCount(table: CapturedTable, identity: string, captured: (string | number)[]): number {
  const [registeredIdentity, digest] = table.tableId.split('/');
  if (registeredIdentity !== identity) throw tableGap(table, 'is no longer the table that was registered', APPLY_FIX);
  for (let count = captured.length; count > 0; count--) {
    if (!digest || digest === digestOf(JSON.stringify(captured.slice(0, count)))) return count;
  }
  throw tableGap(table, 'is now captured with other columns than it was registered with', APPLY_FIX);
}

export function uncapturedColumns(table: TableName, names: string[], fix: string): Check[] {
  const message = `${qualifiedName(table)} has columns that are not captured: ${names.join(', ')}.`;
  return names.length === 0 ? [] : [fault('all-columns', message, fix, true)];
}

/** What a follower has read of each table's catalogue, which it reads again when a cheaper sign of it changes. */
export class Layouts<Sign, Layout> {
  readonly current: Layout[] = [];
  readonly #signs: Sign[] = [];

  constructor(readonly tables: CapturedTable[]) {}

  async refresh(signs: Sign[], read: (table: CapturedTable, handle: number) => Promise<Layout>): Promise<void> {
    for (const [handle, table] of this.tables.entries()) {
      if (this.#isCurrent(handle, signs)) continue;
      this.current[handle] = await read(table, handle);
      this.#signs[handle] = signs[handle]!;
    }
  }

  requireUnchanged(signs: Sign[]): void {
    const altered = this.tables.find((_, handle) => !this.#isCurrent(handle, signs));
    if (altered) throw new TailraceError('busy', `${qualifiedName(altered)} was altered while its changes were read.`);
  }

  #isCurrent(handle: number, signs: Sign[]): boolean {
    return handle in this.current && isDeepStrictEqual(this.#signs[handle], signs[handle]);
  }
}
