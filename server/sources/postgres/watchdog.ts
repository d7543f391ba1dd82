import { qualifiedName } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { type CatalogTable, findTables, findTablesByOid } from '@/server/databases/postgres/catalog';
import type { PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import { gap } from '@/server/sources/gap';
import type { CapturedTable, SourceSpec, StreamOptions } from '@/server/sources/source';
import { Watchdog } from '@/server/sources/watchdog';
import { type Publication, readPublication } from './publication';
import { oidOf, tableIdOf } from './shapes';
import { slotHealth, slotName } from './slot';
import { checkChosenColumns, checkReplicaIdentity } from './table-checks';

/** Looks for a table that has silently left the stream, or a slot in trouble. */
export class PostgresWatchdog extends Watchdog {
  constructor(
    readonly sessions: SessionSet,
    readonly spec: SourceSpec,
    readonly options: StreamOptions,
  ) {
    super();
  }

  protected async inspect(): Promise<void> {
    const { tables, readerId } = this.options;
    const session = await this.sessions.shared();
    const publication = await readPublication(session, this.spec);
    if (!publication.exists) throw gap(`The publication ${publication.name} was dropped.`);
    if (!publication.allOperations) throw gap(`The publication ${publication.name} no longer sends every operation.`);

    const found = await this.#findCaptured(session);
    const warnings = tables.flatMap((table, at) => this.#inspectTable(table, found[at], publication));
    const health = await slotHealth(session, slotName(readerId));
    this.options.onHealth({ ...health, warnings: [...warnings, ...health.warnings] });
  }

  /** By name, so that a replacement shows, and else by oid, so that a renamed table is still followed. */
  async #findCaptured(session: PostgresSession): Promise<(CatalogTable | undefined)[]> {
    const { tables } = this.options;
    const named = await findTables(session, tables);
    const unnamed = tables.filter((_, at) => !named[at]).map(({ tableId }) => oidOf(tableId));
    const renamed = unnamed.length > 0 ? await findTablesByOid(session, unnamed) : [];
    return tables.map(({ tableId }, at) => named[at] ?? renamed.find(({ oid }) => oid === oidOf(tableId)));
  }

  #inspectTable(table: CapturedTable, catalog: CatalogTable | undefined, publication: Publication): Check[] {
    const name = qualifiedName(table);
    const warning = (checkName: string, message: string, fix: string): Check => ({
      name: checkName,
      result: 'warning',
      message,
      fix,
    });
    const reapply = 'Change the group to match and run `tailrace apply --prune`.';
    if (!catalog) return [warning('table-exists', `${name} was dropped.`, reapply)];
    if (!publication.members.has(catalog.oid) || tableIdOf(catalog, publication) !== table.tableId) {
      throw new TailraceError(
        'gap',
        `${name} was recreated or left the publication ${publication.name}, so its changes since then were not sent.`,
        'Run `tailrace apply`, which registers the table again and reloads it in every target.',
      );
    }
    const warnings = [
      checkReplicaIdentity({}, catalog, publication),
      checkChosenColumns(table, catalog, publication),
    ].flatMap((fault) => (fault ? [warning(fault.name, fault.message, fault.fix)] : []));
    if (qualifiedName(catalog) !== name) {
      warnings.push(warning('table-exists', `${name} was renamed to ${qualifiedName(catalog)}.`, reapply));
    }
    return warnings;
  }
}
