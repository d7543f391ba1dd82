import type { Notice } from '@/server/changes/notice';
import type { Column, TableShape } from '@/server/changes/table';
import type { Typed } from '@/server/changes/widening';

export const GONE_COLUMN = -1;

/** A column as it was last delivered. `now` is set once DDL has given it another name or, with null, dropped it. */
export type KnownColumn = [id: number, name: string, facts?: Typed & { now?: string | null }];

/** How a shape differs from the columns that came before it. */
export interface ColumnChanges {
  added: string[];
  renamed: [from: string, to: string][];
  /** By the new name, with the type that it had. */
  retyped: [name: string, from: Typed][];
  dropped: string[];
}

export interface Comparison extends ColumnChanges {
  /** Names that now stand for another column than they did. */
  reused: string[];
  /** Columns came and went, and nothing tells whether one was renamed. */
  ambiguous: boolean;
}

/** A shape that asks a target which keeps rows to make these changes to its table first. */
export type ChangedShape = TableShape & { changed?: ColumnChanges };

export function knownColumns(columns: Column[]): KnownColumn[] {
  return columns.map(({ id, name, type, nativeType }) => [id, name, { type, nativeType }]);
}

/** For each column, what it was before: by its id where both have one, and else by its name. */
function predecessors(known: KnownColumn[], columns: Column[]): (KnownColumn | undefined)[] {
  const present = known.filter(([id, , facts]) => id !== GONE_COLUMN && facts?.now !== null);
  const ids = new Set(columns.map(({ id }) => id));
  const byId = new Map(present.filter(([id]) => id !== 0).map((entry) => [entry[0], entry]));
  const byName = new Map(present.map((entry) => [entry[2]?.now ?? entry[1], entry]));
  return columns.map(({ id, name }) => {
    const named = byName.get(name);
    if (named && (named[0] === id || named[0] === 0 || (id === 0 && !ids.has(named[0])))) return named;
    return byId.get(id);
  });
}

export function compareColumns(known: KnownColumn[], columns: Column[]): Comparison {
  const earlier = predecessors(known, columns);
  const added = columns.filter((_, at) => !earlier[at]);
  const dropped = known.filter((entry) => entry[0] !== GONE_COLUMN && !earlier.includes(entry));
  const taken = new Set(known.map(([, name]) => name));
  const unexplained = dropped.filter(([, , facts]) => facts?.now !== null);
  return {
    added: added.map(({ name }) => name),
    renamed: columns.flatMap(({ name }, at): ColumnChanges['renamed'] =>
      earlier[at] && earlier[at][1] !== name ? [[earlier[at][1], name]] : [],
    ),
    retyped: columns.flatMap(({ name, nativeType }, at): ColumnChanges['retyped'] => {
      const facts = earlier[at]?.[2];
      return facts && facts.nativeType !== nativeType
        ? [[name, { type: facts.type, nativeType: facts.nativeType }]]
        : [];
    }),
    dropped: dropped.map(([, name]) => name),
    reused: columns.filter(({ name }, at) => taken.has(name) && earlier[at]?.[1] !== name).map(({ name }) => name),
    ambiguous: added.some(({ id }) => unexplained.some(([formerId]) => id === 0 || formerId === 0)),
  };
}

export function changesNothing({ added, renamed, retyped, dropped }: ColumnChanges): boolean {
  return added.length + renamed.length + retyped.length + dropped.length === 0;
}

/** The columns once these are delivered. One that a target may still hold is remembered as gone. */
export function columnsAfter(known: KnownColumn[], columns: Column[]): KnownColumn[] {
  const earlier = predecessors(known, columns);
  const taken = new Set(known.map(([, name]) => name));
  const names = new Set(columns.map(({ name }) => name));
  const movedAway = (entry: KnownColumn) =>
    earlier.includes(entry) && !taken.has(columns[earlier.indexOf(entry)]!.name);
  const gone = known.filter((entry) => !names.has(entry[1]) && !movedAway(entry));
  return [
    ...knownColumns(columns).map(([id, name, facts], at): KnownColumn => [id || (earlier[at]?.[0] ?? 0), name, facts]),
    ...gone.map(([, name]): KnownColumn => [GONE_COLUMN, name]),
  ];
}

/** MySQL's column names ignore case, in DDL too. */
export function columnsAfterNotice(known: KnownColumn[], notice: Notice): KnownColumn[] {
  const fates = new Map(notice.columns.map(([name, now]) => [name.toLowerCase(), now]));
  return known.map((entry) => {
    const [id, name, facts] = entry;
    const now = facts && facts.now !== null ? fates.get((facts.now ?? name).toLowerCase()) : undefined;
    return facts && now !== undefined ? [id, name, { ...facts, now }] : entry;
  });
}
