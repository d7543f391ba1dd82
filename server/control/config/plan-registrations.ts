import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import type { CurrentRegistration } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import { compileMapping } from '@/server/mapping/extraction-map';
import type { RegistrationConfig } from '@/server/schemas/config';
import { DEFAULT_MAP, extractionMap, type MapConfig } from '@/server/schemas/extraction-map';
import { findColumn, isPattern } from '@/server/schemas/table-pattern';
import type { TableSelection } from '@/server/sources/source';
import { type Change, changeBetween } from './changes';

/** A table as the config wants it registered. */
export interface WantedRegistration
  extends TableSelection, Pick<CurrentRegistration, 'status' | 'condense' | 'shape' | 'maps'> {
  /** The registration that it continues. */
  existing?: CurrentRegistration;
  /** The registration that becomes History to make way for it. */
  replaced?: CurrentRegistration;
}

export interface DescribedTable {
  selection: TableSelection;
  entry: RegistrationConfig;
  shape: TableShape;
}

export function selectionOf({
  schema,
  name,
  columns,
  replicaIdentity,
}: TableName & Partial<TableSelection>): TableSelection {
  return { schema, name, columns, replicaIdentity };
}

export function matchRegistrations(
  tables: DescribedTable[],
  current: CurrentRegistration[],
): { wanted: WantedRegistration[]; extra: CurrentRegistration[] } {
  requireMappedColumns(tables);
  const unclaimed = new Map(current.map((registration) => [qualifiedName(registration), registration]));
  const wanted = tables.map(({ selection, entry, shape }): WantedRegistration => {
    const found = unclaimed.get(qualifiedName(selection));
    unclaimed.delete(qualifiedName(selection));
    // Status moves one way, and a table that the source can no longer vouch for starts a new history.
    const ended = found?.status === 'active' && (entry.status === 'inactive' || found.shape.tableId !== shape.tableId);
    const { status, condense } = entry;
    return {
      ...selection,
      status,
      condense,
      shape,
      maps: mapsOf(entry, shape),
      ...(ended ? { replaced: found } : { existing: found }),
    };
  });
  return { wanted, extra: [...unclaimed.values()] };
}

const allColumns = ({ columns, computed = [] }: TableShape) => [...columns, ...computed];

function mapsOf({ maps }: RegistrationConfig, shape: TableShape): Record<string, MapConfig> {
  const entries = Object.entries({ [DEFAULT_MAP]: extractionMap.parse({}), ...maps }).map(
    ([name, map]): [string, MapConfig] => {
      const found = map.drop.map((typed) => findColumn(allColumns(shape), typed));
      // Under a pattern, a table may lack the column today and gain it later.
      const drop = map.drop.map((typed, at) => found[at]?.name ?? typed);
      const stored = { ...map, drop, dropIds: found.flatMap((column) => column?.id || []) };
      // A copybook is checked even before any application reads its map.
      if (map.dataMaps.length > 0)
        compileMapping(shape, { map: { ...stored, beforeImages: [], changeIndicators: [] } });
      return [name, stored];
    },
  );
  return Object.fromEntries(entries);
}

/** A misspelt name in `drop` would let the column through. */
function requireMappedColumns(tables: DescribedTable[]): void {
  for (const entry of new Set(tables.map((table) => table.entry))) {
    for (const typed of Object.values(entry.maps).flatMap((map) => [
      ...map.drop,
      ...map.beforeImages,
      ...map.changeIndicators,
    ])) {
      const shapes = tables.filter((table) => table.entry === entry).map(({ shape }) => shape);
      if (shapes.some((shape) => findColumn(allColumns(shape), typed))) continue;
      const fix = isPattern(entry.name)
        ? 'Check its spelling.'
        : `Choose from ${shapes[0]!.columns.map(({ name }) => name).join(', ')}.`;
      throw new TailraceError(
        'bad-config',
        `A map of ${entry.name} names ${typed}, which is not a captured column.`,
        fix,
      );
    }
  }
}

export function registrationChange(group: string, wanted: WantedRegistration): Change[] {
  const name = `${group}/${qualifiedName(wanted)}`;
  if (wanted.replaced) {
    const detail =
      wanted.status === 'inactive'
        ? 'capture ends'
        : 'registered afresh, because the source did not log all of its changes';
    return [{ action: 'update', kind: 'registration', name, detail }];
  }
  const settings = ({ status, condense, columns, maps }: WantedRegistration | CurrentRegistration) => ({
    status,
    condense,
    columns,
    maps,
  });
  return changeBetween('registration', name, wanted.existing && settings(wanted.existing), settings(wanted));
}
