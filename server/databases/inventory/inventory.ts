import type { TableName } from '@/server/changes/table';
import { connectionKind } from '@/server/schemas/connection-kind';

/** Something that a schema holds. */
export interface Item {
  /** Such as `table`, `view`, `index` or `trigger`. */
  kind: string;
  schema: string;
  /** The table that it is part of, if any. */
  table: string | null;
  name: string;
}

/** A sequence, or an auto-increment column. */
export interface Counter extends TableName {
  kind: 'sequence' | 'auto-increment';
  /** The whole-number columns that it fills. */
  columns: { table: TableName; column: string }[];
  /** Negative if it counts down. */
  step: bigint;
  /** Undefined if the user may not read it. */
  next: bigint | undefined;
}

/** What a database holds beside its rows. */
export interface Inventory {
  items(schemas: string[]): Promise<Item[]>;
  counters(schemas: string[]): Promise<Counter[]>;
  /** The furthest value in its columns, if they hold any. */
  furthestUsed(counter: Counter): Promise<bigint | undefined>;
  setNext(counter: Counter, next: bigint): Promise<void>;
  close(): Promise<void>;
}

/** Undefined for a kind of database whose catalogue is not read. */
export async function openInventory(url: string): Promise<Inventory | undefined> {
  const kind = connectionKind(url);
  if (kind === 'postgres') return new (await import('./postgres')).PostgresInventory(url);
  return kind === 'mysql' ? new (await import('./mysql')).MysqlInventory(url) : undefined;
}

/** The one that lies furthest in the counter's direction. */
export function furthest({ step }: Pick<Counter, 'step'>, values: (bigint | undefined)[]): bigint | undefined {
  return values.reduce(
    (most, value) => (most === undefined || (value !== undefined && (value - most) * step > 0n) ? value : most),
    undefined,
  );
}
