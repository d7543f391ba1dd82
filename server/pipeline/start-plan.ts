import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, type RestartTokens, splitToken, tokensAt, tokenThrough } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import type { ApplicationState, Destination, TableState } from '@/server/targets/target';
import { stateOf, tokensOf } from './ledger';
import type { ExtractedTable, ExtractSpec } from './specs';

export interface PlannedLoad {
  table: ExtractedTable;
  replace: boolean;
}

export interface StartPlan {
  /** With the tables to load marked as loading. */
  state: ApplicationState;
  loads: PlannedLoad[];
  /** Tables that join the stream or move in it, without a load. */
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
    tables[name] = { ...table, ...tokensOf(stored!, table), phase: table.phase === 'loading' ? 'loading' : 'detached' };
  }
  const loads: PlannedLoad[] = [];
  const joined: string[] = [];

  spec.tables.forEach((table, at) => {
    const name = qualifiedName(table.shape);
    const streaming = stored?.tables[name]?.phase === 'streaming';
    // A table that never left has its gaps reported by the reader, which knows their cause.
    const start = !streaming && earliest && earliest.position > table.since.position ? earliest : table.since;
    const { state, replace } = planTable(spec, table, {
      previous: tables[name],
      streaming,
      start,
      destination: destinations[at]!,
      lost: !stored && spec.target.delivered,
    });
    if (replace !== undefined) loads.push({ table, replace });
    else if (state.sequence !== tables[name]?.sequence) joined.push(name);
    tables[name] = state;
  });
  const state = stateOf(tables, stored?.checkpoint ?? spec.tables[0]!.since);
  // When the shared position goes back, each table that stays ahead has tokens of its own.
  const rewound = stored && state.checkpoint.position < stored.checkpoint.position;
  return {
    state,
    loads,
    joined: rewound ? Object.keys(tables).filter((name) => tables[name]!.phase === 'streaming') : joined,
  };
}

interface Situation {
  previous: TableState | undefined;
  /** Whether it was streaming when the application last committed. */
  streaming: boolean;
  /** The oldest place from which its changes can be read. */
  start: Checkpoint;
  destination: Destination;
  /** The target has lost the application's state. */
  lost: boolean | undefined;
}

/** `replace` is set for a table that must be loaded. */
function planTable(
  { initialLoad, target }: ExtractSpec,
  table: ExtractedTable,
  situation: Situation,
): { state: TableState; replace?: boolean } {
  const { previous, streaming, start, destination, lost } = situation;
  const asked = table.directive?.number !== previous?.directive ? table.directive : undefined;
  const basis = {
    registrationId: table.registrationId,
    destination: destination.name,
    selection: selectionOf(table),
    directive: asked?.number ?? previous?.directive,
  };
  const sameDestination = previous?.destination === destination.name;
  const ownRows = sameDestination && !previous.adopted;
  const unloaded = (tokens: RestartTokens): TableState => ({
    ...basis,
    ...tokens,
    columns: [],
    phase: 'streaming',
    adopted: !ownRows,
  });
  const hole =
    previous && (previous.registrationId !== table.registrationId || previous.sequence < tokenThrough(start.position));
  const intact = streaming && !hole && sameDestination && !destination.missing && !gainsColumns(previous, basis);

  if (asked?.moveTo && previous?.phase !== 'loading') {
    return {
      state: {
        ...unloaded(asked.moveTo),
        lenientUntil: previous?.registrationId === table.registrationId ? highWater(previous, asked.moveTo) : undefined,
      },
    };
  }
  if (asked || previous?.phase === 'loading' || (initialLoad && !intact)) {
    return {
      state: { ...basis, ...tokensAt(start), columns: [], phase: 'loading' },
      replace: !!asked || target.overwrite || ownRows,
    };
  }
  const name = qualifiedName(table.shape);
  const fix = `Load the table afresh with \`tailrace extract reload ${target.application} ${name}\`, or choose where it goes on with \`tailrace tokens set ${target.application}\`.`;
  if (hole)
    throw new TailraceError(
      'gap',
      `Capture of ${name} began again after the last change that ${target.application} delivered, so changes are missing.`,
      fix,
    );
  if (lost)
    throw new TailraceError(
      'gap',
      `The target no longer has the restart tokens of ${target.application}, so changes could be delivered twice.`,
      fix,
    );
  return {
    state: previous ? { ...previous, ...basis, phase: 'streaming', adopted: !ownRows } : unloaded(tokensAt(start)),
  };
}

/** The furthest position ever delivered, if the tokens move back before it. */
function highWater({ sequence, lenientUntil }: TableState, moveTo: RestartTokens): string | undefined {
  const furthest = lenientUntil && lenientUntil > sequence ? tokenThrough(lenientUntil) : sequence;
  return furthest > moveTo.sequence ? splitToken(furthest).position : undefined;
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
