import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, type RestartTokens, splitToken, tokensAt, tokenThrough } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { mappingFingerprint } from '@/server/mapping/extraction-map';
import type { ApplicationState, Destination, TableState } from '@/server/targets/target';
import { stateOf, tokensOf } from './ledger';
import { requireNoPastLost, requireStillHidden } from './mapping-guards';
import type { ExtractedTable, ExtractSpec } from './specs';

export interface PlannedLoad {
  table: ExtractedTable;
  replace: boolean;
  /** What marks it as loading. */
  state: TableState;
  /** Its state in a load that was cut short, if the changes since then can still be read. */
  interrupted?: TableState;
}

export interface StartPlan {
  /** The tables to load do not stream in it, and are otherwise as they were. */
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
  /** Whether a load that was cut short may go on. */
  resume: boolean;
}

interface Selection {
  columns?: string[];
  drop?: string[];
  mapping?: string;
}

/** Decides, from what the target has stored, where each table resumes and which must be loaded. Needs a table. */
export function planStart(spec: ExtractSpec, { stored, destinations, earliest, resume }: Surroundings): StartPlan {
  const tables: Record<string, TableState> = {};
  for (const [name, table] of Object.entries(stored?.tables ?? {})) {
    tables[name] = { ...table, ...tokensOf(stored!, table), phase: table.phase === 'loading' ? 'loading' : 'detached' };
  }
  const loads: PlannedLoad[] = [];
  const joined: string[] = [];

  const situations = spec.tables.map((table, at): Situation => {
    const name = qualifiedName(table.shape);
    const streaming = stored?.tables[name]?.phase === 'streaming';
    // A table that never left has its gaps reported by the reader, which knows their cause.
    const start = !streaming && earliest && earliest.position > table.since.position ? earliest : table.since;
    const lost = !stored && spec.target.delivered;
    return { previous: tables[name], streaming, start, destination: destinations[at]!, lost };
  });
  const planned = spec.tables.map((table, at) => planTable(spec, table, situations[at]!));
  const tiedLoad = planned.some(({ replace }, at) => replace !== undefined && destinations[at]!.tied);

  spec.tables.forEach((table, at) => {
    const [name, situation] = [qualifiedName(table.shape), situations[at]!];
    const forced = tiedLoad && situation.destination.tied;
    const { state, replace } = forced ? planTable(spec, table, { ...situation, forced }) : planned[at]!;
    if (replace !== undefined) {
      const resumes = resume && !forced && canResume(state, situation);
      loads.push({ table, replace, state, interrupted: resumes ? situation.previous : undefined });
      return;
    }
    if (state.sequence !== tables[name]?.sequence) joined.push(name);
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

/** The state once `loaded` have joined the stream, which goes back for them if it has passed their tokens. */
export function joining(state: ApplicationState, loaded: Record<string, TableState>): ApplicationState {
  const others = Object.entries(state.tables).map(([name, table]) => [name, { ...table, ...tokensOf(state, table) }]);
  return stateOf({ ...(Object.fromEntries(others) as Record<string, TableState>), ...loaded }, state.checkpoint);
}

function canResume(next: TableState, { previous, start, destination }: Situation): boolean {
  const same = (['registrationId', 'destination', 'selection', 'directive'] as const).every(
    (key) => previous?.[key] === next[key],
  );
  return same && !!previous?.load && !destination.missing && previous.sequence >= tokenThrough(start.position);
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
  /** It is tied to a table that is being loaded. */
  forced?: boolean;
}

/** `replace` is set for a table that must be loaded. */
function planTable(
  { initialLoad, target }: ExtractSpec,
  table: ExtractedTable,
  situation: Situation,
): { state: TableState; replace?: boolean } {
  const { previous, streaming, start, destination, lost, forced } = situation;
  const asked = table.directive?.number !== previous?.directive ? table.directive : undefined;
  const basis = {
    registrationId: table.registrationId,
    destination: destination.name,
    selection: selectionOf(table),
    directive: asked?.number ?? previous?.directive,
  };
  const mappedAs = previous && (JSON.parse(previous.selection) as Selection).mapping;
  if (previous?.registrationId === table.registrationId) requireStillHidden(table, mappedAs);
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
  const intact = streaming && !hole && sameDestination && !destination.missing && !outdatesRows(previous, basis);

  if (asked?.moveTo && previous?.phase !== 'loading' && !forced) {
    return {
      state: {
        ...unloaded(asked.moveTo),
        lenientUntil: previous?.registrationId === table.registrationId ? highWater(previous, asked.moveTo) : undefined,
      },
    };
  }
  if (asked || forced || previous?.phase === 'loading' || (initialLoad && !intact)) {
    if (!asked && sameDestination && previous.phase !== 'loading' && !destination.missing)
      requireNoPastLost(table, mappedAs, target);
    return {
      state: {
        ...basis,
        ...tokensAt(start),
        columns: sameDestination && !destination.missing ? previous.columns : [],
        phase: 'loading',
      },
      replace: (!!asked && !asked.backfill) || target.overwrite || ownRows,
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

function selectionOf(table: ExtractedTable): string {
  const drop = table.map.drop.length > 0 ? table.map.drop : undefined;
  return JSON.stringify({
    columns: table.columns,
    drop,
    mapping: mappingFingerprint(table) || undefined,
  } satisfies Selection);
}

/** Whether the rows that the target has lack a column's values, or were mapped otherwise. */
function outdatesRows(...states: [before: { selection: string }, after: { selection: string }]): boolean {
  const [before, after] = states.map(({ selection }) => JSON.parse(selection) as Selection) as [Selection, Selection];
  const chosenMore = before.columns && (after.columns?.some((name) => !before.columns!.includes(name)) ?? true);
  return (
    before.mapping !== after.mapping || chosenMore || (before.drop ?? []).some((name) => !after.drop?.includes(name))
  );
}
