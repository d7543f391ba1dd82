import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, tokenThrough } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import type { ApplicationState, Destination, TableState } from '@/server/targets/target';
import { stateOf, tokenAt, tokenOf } from './ledger';
import type { ExtractedTable, ExtractSpec } from './specs';

export interface PlannedLoad {
  table: ExtractedTable;
  replace: boolean;
}

export interface StartPlan {
  /** With the tables to load marked as loading. */
  state: ApplicationState;
  loads: PlannedLoad[];
  /** Tables that join the stream without a load. */
  joined: string[];
}

export interface Surroundings {
  stored: ApplicationState | undefined;
  /** For each of the spec's tables. */
  destinations: Destination[];
  earliest: Checkpoint | undefined;
}

interface Selection {
  columns?: string[];
  drop?: string[];
}

/** Decides, from what the target has stored, where each table resumes and which must be loaded. Needs a table. */
export function planStart(spec: ExtractSpec, { stored, destinations, earliest }: Surroundings): StartPlan {
  const tables: Record<string, TableState> = {};
  for (const [name, table] of Object.entries(stored?.tables ?? {})) {
    tables[name] = { ...table, ...tokenOf(stored!, table), phase: table.phase === 'loading' ? 'loading' : 'detached' };
  }
  const loads: PlannedLoad[] = [];
  const joined: string[] = [];

  spec.tables.forEach((table, at) => {
    const name = qualifiedName(table.shape);
    const destination = destinations[at]!;
    const previous = tables[name];
    const basis = {
      registrationId: table.registrationId,
      destination: destination.name,
      selection: selectionOf(table),
      reloads: table.reloads,
    };
    const fresh = { ...basis, columns: [], ...tokenAt(table.since) };
    const asked = table.reloads > (previous?.reloads ?? 0);
    const streaming = stored?.tables[name]?.phase === 'streaming';
    // A table that never left has its gaps reported by the reader, which knows their cause.
    const start = !streaming && earliest && earliest.position > table.since.position ? earliest : table.since;
    const hole =
      previous &&
      (previous.registrationId !== table.registrationId || previous.sequence < tokenThrough(start.position));
    const sameDestination = previous?.destination === destination.name;
    const intact = streaming && !hole && sameDestination && !destination.missing && !gainsColumns(previous, basis);

    if (asked || previous?.phase === 'loading' || (spec.initialLoad && !intact)) {
      loads.push({ table, replace: asked || spec.target.overwrite || (sameDestination && !previous.adopted) });
      tables[name] = { ...fresh, phase: 'loading' };
    } else if (hole) {
      throw new TailraceError(
        'gap',
        `Capture of ${name} began again after the last change that ${spec.target.application} delivered, so changes are missing.`,
        `Load the table afresh: \`tailrace extract reload ${spec.target.application} ${name}\`.`,
      );
    } else if (previous) {
      tables[name] = { ...previous, ...basis, phase: 'streaming', ...(!sameDestination && { adopted: true }) };
    } else {
      tables[name] = { ...fresh, ...tokenAt(start), phase: 'streaming', adopted: true };
      joined.push(name);
    }
  });
  return { state: stateOf(tables, stored?.checkpoint ?? spec.tables[0]!.since), loads, joined };
}

function selectionOf({ columns, map }: ExtractedTable): string {
  return JSON.stringify({ columns, drop: map.drop.length > 0 ? map.drop : undefined } satisfies Selection);
}

/** The rows that the target has would lack such a column's values. */
function gainsColumns(...states: [before: { selection: string }, after: { selection: string }]): boolean {
  const [before, after] = states.map(({ selection }) => JSON.parse(selection) as Selection) as [Selection, Selection];
  const chosenMore = before.columns && (after.columns?.some((name) => !before.columns!.includes(name)) ?? true);
  return chosenMore || (before.drop ?? []).some((name) => !after.drop?.includes(name));
}
