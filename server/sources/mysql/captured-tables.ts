import { noticeShape } from '@/server/changes/notice';
import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { toHex } from '@/server/changes/token';
import { type CatalogTable, findTables, tableKey } from '@/server/databases/mysql/catalog';
import type { ServerInfo, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { CapturedTable, SourceSpec } from '@/server/sources/source';
import type { Alterations } from './binlog/alter-clauses';
import { FieldType } from './binlog/codes';
import { type FollowedTable, isFollowedAt, type Outcome, type Tables } from './binlog/decoder';
import type { RowWriter } from './binlog/rows';
import type { Effect } from './binlog/statements';
import { type MappedColumn, parseLayout } from './binlog/table-map';
import type { TableMap } from './binlog/transactions';
import { registerAgain } from './faults';
import { shapeFromCatalog, writerFromLayout } from './shapes';
import { checkColumnTypes } from './table-checks';
import type { Tracker } from './tracker';

interface Captured extends FollowedTable {
  selection: CapturedTable;
}

/** The names that gh-ost, pt-online-schema-change, Spirit, LHM, Facebook's OSC and Vitess give to their copy. */
const SHADOW_NAME = /^_+.+_(gho|new)$|^lhmn_|^__osc_new_|^_vt_vrp_|^_.+_vrepl$/;
/** Their other tables: the original, set aside, and their bookkeeping. */
const LEFTOVER_NAME = /^_+.+_(ghc|ghk|del|old|chkpnt)$|^lhma_|^__osc_|^_vt_/;

export function isSchemaChangeTable(name: string): boolean {
  return SHADOW_NAME.test(name) || LEFTOVER_NAME.test(name);
}

/** What MariaDB's table maps do not tell apart from other types. */
function isAmbiguous({ type, size, collation }: MappedColumn): boolean {
  const isOldTime = type === FieldType.OldTime || type === FieldType.OldDatetime || type === FieldType.OldTimestamp;
  return isOldTime || (type === FieldType.String && collation === 63 && (size === 4 || size === 16));
}

function noticeFor(table: Captured, { columns, unlogged }: Alterations, position: Buffer): Outcome | undefined {
  if (columns.length === 0 && unlogged.length === 0) return undefined;
  const notice = { position: toHex(position), columns, unlogged };
  return { table, shape: noticeShape({ ...table.selection, database: 'mysql' }, notice) };
}

/** A group's tables in the stream. They are followed by name, and take their shapes from the table maps. */
export class CapturedTables implements Tables {
  readonly #byKey: Map<string, Captured>;
  /** What has been done to each copy that an online schema change is making, since its creation. */
  readonly #shadows = new Map<string, Alterations>();

  constructor(
    readonly sessions: SessionSet,
    readonly server: ServerInfo,
    readonly images: SourceSpec['images'],
    tables: CapturedTable[],
    readonly tracker: Tracker,
  ) {
    this.#byKey = new Map(
      tables.map((selection, handle) => [
        tableKey(selection, server),
        {
          schema: selection.schema,
          name: selection.name,
          selection,
          handle,
          since: Buffer.from(selection.since, 'hex'),
        },
      ]),
    );
  }

  find(name: TableName): Captured | undefined {
    return this.#byKey.get(tableKey(name, this.server));
  }

  async writerFor({ table, layout: bytes, flavor }: TableMap<FollowedTable>): Promise<RowWriter> {
    const layout = parseLayout(bytes, flavor);
    const { columns } = layout;
    if (columns[0]!.name === undefined) {
      throw this.#cannotFollow(
        table,
        'was changed while binlog_row_metadata was not FULL, so its rows do not say which columns they have',
        'Set binlog_row_metadata = FULL, also in the configuration file.',
      );
    }
    const catalog = flavor === 'mariadb' && columns.some(isAmbiguous) ? await this.#readCatalog(table) : undefined;
    const fault = catalog && checkColumnTypes(catalog);
    if (fault) throw this.#cannotFollow(table, 'has a column that cannot be read', `${fault.message} ${fault.fix}`);
    // A column that the catalogue lacks was renamed or dropped since.
    const today = catalog?.columns ?? [];
    const catalogTypes = columns.map(
      ({ name }, at) =>
        today.find((column) => column.name === name)?.dataType ??
        table.announced?.columns.find((column) => column.name === name)?.nativeType ??
        (today.length === columns.length ? today[at]!.dataType : undefined),
    );
    return writerFromLayout(this.find(table)!.selection, layout, this.images, catalogTypes);
  }

  async apply(effect: Effect, position: Buffer): Promise<Outcome | undefined> {
    const followed = (name: TableName) => {
      const table = this.find(name);
      return table && isFollowedAt(table, position) ? table : undefined;
    };
    if (effect.kind === 'write-anywhere') {
      if (![...this.#byKey.values()].some(followed)) return undefined;
      throw new TailraceError(
        'gap',
        'A call to a stored function was logged as SQL text, not as rows, and it may have changed a captured table.',
        'Leave binlog_format at ROW in every session. Then start afresh with `tailrace logger cold-start GROUP`.',
      );
    }
    if (effect.kind === 'drop-database') {
      for (const table of this.#byKey.values()) {
        if (followed({ schema: effect.schema, name: table.name }) === table) this.#setVacated(table, true);
      }
      return undefined;
    }
    const table = followed(effect.table);
    if (effect.kind === 'rename') {
      const replaced = followed(effect.to);
      const alterations = this.#rename(effect.table, table, replaced);
      return replaced && alterations && noticeFor(replaced, alterations, position);
    }
    if (!table) return void (SHADOW_NAME.test(effect.table.name) && this.#noteShadow(effect.table, effect));
    const name = qualifiedName(table);
    table.current = undefined;
    switch (effect.kind) {
      case 'write':
        throw this.#cannotFollow(
          table,
          'may have been changed by a statement that was logged as SQL text, not as rows',
          'Leave binlog_format at ROW in every session.',
        );
      case 'alter':
        return noticeFor(table, effect, position);
      case 'drop':
        return void this.#setVacated(table, true);
      case 'create-if-missing':
        if (!this.tracker.vacated.includes(name)) return undefined;
    }
    // A table that is made anew has lost its rows, as a truncated one has.
    this.#setVacated(table, false);
    return { table, shape: table.announced ?? (await this.#shapeOfToday(table)) };
  }

  /** Returns how the table that takes a captured name differs from the one that had it. */
  #rename(from: TableName, leaving: Captured | undefined, replaced: Captured | undefined): Alterations | undefined {
    if (leaving && leaving === replaced) return undefined;
    if (leaving) this.#setVacated(leaving, true);
    if (!replaced) return undefined;
    if (!SHADOW_NAME.test(from.name)) {
      throw this.#cannotFollow(replaced, `was replaced by ${qualifiedName(from)}, whose rows were not captured`, '');
    }
    replaced.current = undefined;
    this.#setVacated(replaced, false);
    const known = this.#shadows.get(tableKey(from, this.server));
    this.#shadows.delete(tableKey(from, this.server));
    return known ?? { columns: [], unlogged: [{ kind: 'filled', what: 'Was replaced by an altered copy' }] };
  }

  #noteShadow(shadow: TableName, effect: Effect): void {
    const key = tableKey(shadow, this.server);
    const known = this.#shadows.get(key);
    if (effect.kind === 'create') this.#shadows.set(key, { columns: [], unlogged: [] });
    else if (effect.kind === 'drop') this.#shadows.delete(key);
    else if (effect.kind === 'alter' && known) {
      // The names in one notice are all as of one moment, which those of two statements are not.
      if (known.columns.length > 0 && effect.columns.length > 0) this.#shadows.delete(key);
      known.columns.push(...effect.columns);
      known.unlogged.push(...effect.unlogged);
    }
  }

  #setVacated(table: TableName, vacated: boolean): void {
    const name = qualifiedName(table);
    this.tracker.vacated = [...this.tracker.vacated.filter((other) => other !== name), ...(vacated ? [name] : [])];
  }

  async #readCatalog(table: TableName): Promise<CatalogTable | undefined> {
    return (await findTables(await this.sessions.shared(), [table]))[0];
  }

  async #shapeOfToday(table: Captured): Promise<TableShape> {
    const catalog = await this.#readCatalog(table);
    if (catalog) return shapeFromCatalog(table.selection, catalog, this.images);
    throw new TailraceError(
      'prerequisite',
      `${qualifiedName(table)} was emptied and has been dropped since.`,
      'Create it again, or take it out of the group and run `tailrace apply --prune`.',
    );
  }

  #cannotFollow(table: TableName, what: string, fix: string): TailraceError {
    const name = qualifiedName(table);
    return new TailraceError('gap', `${name} ${what}.`, `${fix} ${registerAgain(name)}`.trim());
  }
}
