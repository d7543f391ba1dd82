import { qualifiedName, type TableName } from '@/server/changes/table';
import { type Db2Table, findTable } from '@/server/databases/db2/catalog';
import { digestOf } from '@/server/sources/change-tables/layouts';
import { missingTable } from '@/server/sources/driver/faults';
import { quoteTable } from '@/server/sources/driver/session';
import type { Control, Registration } from './control-tables';

/** A source table with only the columns that its CD table has. */
export interface RegisteredTable extends Db2Table {
  /** Changes when the table is created again. */
  identity: string;
  /** Missing if the table is not registered, and then it has all its columns. */
  registration?: Registration;
  /** The CD table's columns. */
  stored: Set<string>;
  uncaptured: string[];
}

export async function readRegisteredTable(
  { sessions, dialect }: Control,
  name: TableName,
  registration: Registration | undefined,
): Promise<RegisteredTable> {
  const table = await findTable(sessions, dialect, name);
  if (!table) throw missingTable(name);
  const identity = digestOf(`${qualifiedName(table)} ${table.created}`);
  const cd =
    registration && (await findTable(sessions, dialect, { schema: registration.cdSchema, name: registration.cdName }));
  if (!cd) return { ...table, identity, stored: new Set(), uncaptured: [] };

  const stored = new Set(cd.columns.map((column) => column.name));
  const own = new Set(table.columns.map((column) => column.name));
  const prefix = registration.beforePrefix;
  // A real column named XRAY is not the old value of RAY.
  const hasOldValue = (column: string) => !!prefix && stored.has(prefix + column) && !own.has(prefix + column);
  const columns = table.columns
    .filter((column) => stored.has(column.name))
    .map((column) => ({ ...column, lacksOldValue: registration.splitsUpdates !== 'Y' && !hasOldValue(column.name) }));
  return {
    ...table,
    identity,
    registration,
    columns,
    stored,
    uncaptured: [...own].filter((column) => !stored.has(column)),
  };
}

export function registerFix(table: TableName): string {
  return `In asnclp (ADDDPRREG on IBM i): CREATE REGISTRATION (${quoteTable(table)}) DIFFERENTIAL REFRESH STAGE CD${table.name} COLS ALL IMAGE BOTH PREFIX X;`;
}

export const ADD_COLUMN_FIX = 'Add them with ALTER REGISTRATION in asnclp, then run `tailrace apply`.';

/** Why the CD table cannot be followed. */
export function registrationFault(table: RegisteredTable): string | undefined {
  const { registration, stored, columns, primaryKey } = table;
  if (!registration) return 'is not registered with Capture';
  // Without it, the CD table may hold work that was never committed.
  if (!stored.has('IBMSNAP_COMMITSEQ')) return 'has a CD table with no IBMSNAP_COMMITSEQ, which is not supported';
  const lost = columns.find(({ name, lacksOldValue }) => lacksOldValue && primaryKey.includes(name));
  return lost && `is registered without the old value of ${lost.name}, so a change of key could not be followed`;
}
