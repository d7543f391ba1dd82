import { OWN_TABLE_PREFIX, qualifiedName, type TableName } from '@/server/changes/table';
import { type OpenedGroup, requireGroup } from '@/server/control/groups';
import { fromJson } from '@/server/control/metadata';
import { type CurrentRegistration, currentRegistrations } from '@/server/control/registrations';
import { withLock } from '@/server/control/workers/lease';
import { isPattern, TableIndex } from '@/server/schemas/table-pattern';
import type { Source } from '@/server/sources/source';
import { KeptSource } from './kept-source';
import { type Sighting, storeSightings, survey } from './footprints';
import type { SkippedTables } from './new-tables';

/** A table that could not be registered is tried again after this long, by a watcher that keeps running. */
const RETRY_MS = 60_000;

interface Watched {
  group: OpenedGroup;
  registrations: CurrentRegistration[];
}

/**
 * Looks in one group's source for what its log does not show: changes of shape in idle tables, rows changed by DDL,
 * and new tables. Any number may run at once, and a look that finds nothing writes nothing.
 */
export class SchemaWatcher {
  readonly #source = new KeptSource();
  #watched?: Watched;
  #triedAtMs = 0;

  constructor(readonly groupName: string) {}

  /** While the group's `revision` stays the same, the metadata is not read again. */
  async look(revision?: number): Promise<void> {
    if (this.#watched?.group.row.revision !== revision || !this.#watched) this.#watched = await this.#read();
    const watched = this.#watched;
    if (!watched.group.row.origin) return;
    const { source: spec } = watched.group;
    // What a kept connection shows may be from a former primary, so nothing is stored on its word.
    const isQuiet = async (source: Source) => {
      const { changed, candidates } = await examine(source, watched);
      return !changed && !this.#mustRegister(watched, candidates);
    };
    if (await this.#source.confirms(spec, isQuiet)) return;
    await this.#source.afresh(spec, async (source) => {
      const { listed, changed, candidates } = await examine(source, watched);
      if (changed) {
        this.#watched = undefined;
        await withLock(
          `schema of ${this.groupName}`,
          () => undefined,
          async () => {
            const fresh = await sight(source, await this.#read(), listed);
            await storeSightings(source, this.groupName, fresh.filter(isSameTable));
          },
        );
      }
      if (!this.#mustRegister(watched, candidates)) return;
      [this.#watched, this.#triedAtMs] = [undefined, Date.now()];
      await (await import('./new-tables')).registerNewTables(this.groupName, candidates);
    });
  }

  close(): Promise<void> {
    return this.#source.close();
  }

  #mustRegister({ group }: Watched, candidates: string[]): boolean {
    const skipped = Object.keys(fromJson<SkippedTables | null>(group.row.skippedTables) ?? {});
    const retries = Date.now() - this.#triedAtMs >= RETRY_MS && candidates.length > 0;
    return retries || candidates.toSorted().join() !== skipped.sort().join();
  }

  async #read(): Promise<Watched> {
    return { group: await requireGroup(this.groupName), registrations: await currentRegistrations(this.groupName) };
  }
}

/** One look, for a run or a wait that is about to begin. It goes on whether or not the source answers. */
export async function lookAtSource(groupName: string): Promise<void> {
  const watcher = new SchemaWatcher(groupName);
  await watcher.look().catch(() => undefined);
  await watcher.close();
}

async function examine(source: Source, watched: Watched) {
  const listed = await source.listTables();
  const sighted = await sight(source, watched, listed);
  const recaptured = sighted.filter(isRecaptured).map(({ table }) => qualifiedName(table));
  return { listed, changed: sighted.some(isSameTable), candidates: [...unregistered(watched, listed), ...recaptured] };
}

function sight(source: Source, { registrations }: Watched, listed: TableName[]): Promise<Sighting[]> {
  const names = new Set(listed.map(qualifiedName));
  return survey(
    source,
    registrations.filter((table) => table.status === 'active' && names.has(qualifiedName(table))),
  );
}

/** Another table under the same name would replace the target's rows, which takes a person's `apply`. */
const isSameTable = ({ table, shape }: Sighting) => table.shape.tableId === shape.tableId;

/** In a source with change tables, a table that gains a captured column gets a new id, and is registered afresh. */
function isRecaptured(sighting: Sighting): boolean {
  const [before, after] = [sighting.table.shape, sighting.shape];
  const sameObject = before.tableId.split('/')[0] === after.tableId.split('/')[0];
  return (
    after.database !== 'postgres' &&
    !isSameTable(sighting) &&
    sameObject &&
    after.columns.length > before.columns.length
  );
}

function unregistered(
  { group: { config }, registrations }: Watched,
  listed: (TableName & { byPattern: boolean })[],
): string[] {
  if (!config.tables.some(({ name }) => isPattern(name))) return [];
  const registered = new Set(registrations.map(qualifiedName));
  const others = listed.filter(({ name }) => !name.toLowerCase().startsWith(OWN_TABLE_PREFIX));
  const { chosen } = new TableIndex(others).select(config.tables, config.exclude);
  return [...chosen].flatMap(([table, { name }]) =>
    isPattern(name) && !registered.has(qualifiedName(table)) ? qualifiedName(table) : [],
  );
}
