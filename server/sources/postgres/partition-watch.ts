import type { CatalogTable } from '@/server/databases/postgres/catalog';
import type { PostgresSession } from '@/server/databases/postgres/session';

/** Notices when rows may have joined or left a partitioned table without a change in the stream. */
export class PartitionWatch {
  /** By table oid, the files of its partitions. A truncate gives a partition a new one. */
  readonly #files = new Map<number, Set<number>>();
  readonly #changed = new Set<number>();

  hasChanged({ oid }: CatalogTable): boolean {
    return this.#changed.has(oid);
  }

  async update(session: PostgresSession, tables: CatalogTable[]): Promise<void> {
    for (const { oid, leaves } of tables.filter(({ partitioned }) => partitioned)) {
      const files = new Set(leaves.map(({ fileNode }) => fileNode));
      const known = this.#files.get(oid) ?? files;
      const added = leaves.filter(({ fileNode }) => !known.has(fileNode)).map((leaf) => leaf.oid);
      const lostOne = leaves.length - added.length < known.size;
      // Partitions are routinely made ahead of time, and an empty one changes nothing.
      if (lostOne || (added.length > 0 && (await holdRows(session, added)))) this.#changed.add(oid);
      this.#files.set(oid, files);
    }
  }
}

/** The size takes a lock, which the stream's own catalogue queries must not wait behind. */
async function holdRows(session: PostgresSession, oids: number[]): Promise<boolean> {
  const sizes = await session.query<{ filled: boolean }>(
    `SELECT set_config('lock_timeout', '100', true), pg_relation_size(oid) > 0 AS filled FROM unnest($1::oid[]) oid`,
    [oids],
  );
  return sizes.some(({ filled }) => filled);
}
