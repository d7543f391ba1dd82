import type { Unlogged } from '@/server/changes/notice';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { fromJson, metadata, type MetadataTransaction } from '@/server/control/metadata';
import type { CurrentRegistration } from '@/server/control/registrations';
import { keepsPast, type TableMapping } from '@/server/mapping/extraction-map';
import type { ExtractedTable } from '@/server/pipeline/specs';
import type { ApplicationConfig } from '@/server/schemas/config';
import type { SchemaChangeState } from '@/server/schemas/schema-changes';

/** What happened to one source table between two looks. */
export interface TableChange {
  /** Null for a table that is new. */
  before: TableShape | null;
  after: TableShape;
  unlogged: Unlogged[];
}

/** One change, as it stands for one application. */
export interface RecordedChange extends TableChange {
  id: number;
  applicationName: string;
  tableName: string;
  position: string;
  state: SchemaChangeState;
  /** Whether it has the table loaded again. */
  load: 'no' | 'at-once' | 'on-approval';
  decidedBy: string | null;
  at: Date;
}

type Row = Awaited<ReturnType<MetadataTransaction['schemaChange']['findFirstOrThrow']>>;

export function recordedChange({ change, state, load, ...row }: Row): RecordedChange {
  return { ...row, ...fromJson<TableChange>(change), ...({ state, load } as Pick<RecordedChange, 'state' | 'load'>) };
}

/** The changes that still bear on what an application delivers, oldest first. */
export async function unsettledChanges(
  applicationName: string,
  database?: MetadataTransaction,
): Promise<RecordedChange[]> {
  const where = { applicationName, state: { in: ['asking', 'held', 'ignored', 'declined'] } };
  return (await (database ?? (await metadata())).schemaChange.findMany({ where, orderBy: { id: 'asc' } })).map(
    recordedChange,
  );
}

export const isHeldBack = ({ state }: RecordedChange) => state === 'held' || state === 'ignored';
export const removesRows = ({ unlogged }: TableChange) => unlogged.some(({ kind }) => kind === 'removed');

/** How an application treats a table's changes of shape. Undefined for a new table that it has not taken on. */
export function stanceOf(
  config: ApplicationConfig,
  registration: Pick<CurrentRegistration, 'shape' | 'footprint'>,
  mapping: TableMapping,
  unsettled: RecordedChange[],
): Pick<ExtractedTable, 'pinned' | 'reloads' | 'seen'> | undefined {
  const { shape, footprint } = registration;
  const name = qualifiedName(shape);
  // A table that was registered afresh leaves its old changes behind. One that is new gets its id only then.
  const own = unsettled.filter(
    ({ tableName, before }) => tableName === name && (before ?? shape).tableId === shape.tableId,
  );
  const oldest = own.find(isHeldBack);
  if (oldest && !oldest.before) return undefined;
  const pin = oldest?.before ?? (config.schemaChanges === 'follow' ? undefined : (footprint?.shape ?? shape));
  // A load would lose what only the target has: a past that it keeps, or rows that the source removed unlogged.
  const losesNothing = !keepsPast(mapping) && !own.some(removesRows);
  return {
    pinned: pin?.columns.map(({ id, name }) => [id, name]),
    reloads: config.initialLoad && config.until === undefined && losesNothing,
    seen: footprint && { shape: footprint.shape, position: footprint.position },
  };
}
