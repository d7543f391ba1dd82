import { isDeepStrictEqual } from 'node:util';
import type { CellValue } from '@/server/changes/row';
import type { OracleColumn, OracleTable, ServerFacts } from '@/server/databases/oracle/catalog';
import { Unreadable } from '@/server/sources/driver/canonical';
import type { Route } from '@/server/sources/driver/change-writer';
import { APPLY_FIX, tableGap } from '@/server/sources/driver/faults';
import { requireFetchable } from '@/server/sources/driver/tables';
import type { CapturedTable } from '@/server/sources/source';
import { flashback, type OracleDatabase } from './database';
import { type DdlEffect, effectOf } from './ddl';
import { Code, Miner } from './miner';
import { currentScn, readHorizon, type Scn, valueOf } from './positions';
import { RedoParser } from './redo-parser';

/**
 * A captured table's layout at the stream's place. The catalogue has only today's, and LogMiner shows rows from before
 * a DDL statement as numbered, stored bytes. So a layout is kept while the stream has seen no such statement since it
 * was read. Otherwise it is worked out from today's and the statements that are still ahead.
 */
export class MinedTable {
  route!: Route;
  parser!: RedoParser;
  #table!: OracleTable;
  #chosen: OracleColumn[] = [];
  /** The layout holds for commits after this. For earlier ones it is today's, and only their column names can tell. */
  #provenAfter: Scn = '';
  readonly #dropped = new Set<string>();

  constructor(
    readonly database: OracleDatabase,
    readonly server: ServerFacts,
    readonly captured: CapturedTable,
    readonly handle: number,
  ) {}

  async readCatalog(): Promise<void> {
    this.#adopt(await this.#today());
    this.#provenAfter = await currentScn(this.database.sessions);
  }

  parserAt(commit: Scn): RedoParser {
    this.parser.proven = commit > this.#provenAfter;
    return this.parser;
  }

  readonly isLob = (slot: number) => this.#chosen[slot]!.codec!.lob !== undefined;

  /** Takes the layout that the table had at `commit`. */
  async rewind(commit: Scn): Promise<void> {
    const today = await this.#today();
    const added = new Set<string>();
    for (const effect of await this.#statementsAfter(commit)) {
      if (effect.kind === 'add') for (const name of effect.columns) added.add(name);
      else if (effect.kind === 'break') throw tableGap(this.captured, effect.what);
      else if (effect.kind === 'drop' || (effect.kind === 'modify' && effect.retypes)) {
        const what = 'had a column dropped or retyped while capture was behind, so its earlier redo cannot be read';
        throw tableGap(this.captured, what);
      }
    }
    this.#adopt({ ...today, columns: today.columns.filter(({ name }) => !added.has(name)) });
    this.#provenAfter = '';
  }

  /** Follows a committed DDL statement. */
  async alter(effect: DdlEffect): Promise<void> {
    if (effect.kind === 'break') throw tableGap(this.captured, effect.what);
    if (effect.kind === 'drop') for (const name of effect.columns) this.#dropped.add(name);
    const returned = effect.kind === 'add' && effect.columns.find((name) => this.#dropped.has(name));
    if (returned) throw tableGap(this.captured, `had its column ${returned} dropped and added again`);
    if (effect.kind === 'constraint') this.#adopt({ ...this.#table, primaryKey: (await this.#today()).primaryKey });
    else if (effect.kind !== 'none' && effect.kind !== 'truncate') await this.readCatalog();
  }

  /** A LOB as its transaction left it, for an edit whose redo does not hold the whole value. */
  async lobAt(commit: Scn, slot: number, terms: string[]): Promise<CellValue> {
    const { sql, reader } = flashback(this.captured, [this.#chosen[slot]!], commit);
    const key = this.route.shape.key.map((at) => terms[at]);
    const named = key.length > 0 && !key.includes(undefined);
    const [row] = named ? await this.database.sessions.page(`${sql} a WHERE ${key.join(' AND ')}`) : [];
    if (row) return reader.read(row)[0];
    throw new Unreadable(`part of ${this.#chosen[slot]!.name} was edited, and its row cannot be found again`);
  }

  async #today(): Promise<OracleTable> {
    const table = await this.database.table(this.captured, this.server);
    if (table.objectId === this.captured.tableId) return table;
    throw tableGap(this.captured, 'is no longer the table that was registered', APPLY_FIX);
  }

  #adopt(table: OracleTable): void {
    const { shape, chosen } = this.database.layoutOf(this.captured, table);
    requireFetchable(table, chosen);
    if (!isDeepStrictEqual(shape, this.route?.shape)) this.route = { handle: this.handle, shape };
    this.parser = new RedoParser(table, chosen);
    this.#table = table;
    this.#chosen = chosen;
  }

  async #statementsAfter(commit: Scn): Promise<DdlEffect[]> {
    const { sessions } = this.database;
    const horizon = await readHorizon(sessions);
    const filter = { tables: [this.captured], tableCodes: [Code.Ddl], otherCodes: [] };
    const miner = new Miner(sessions, this.server, filter, commit);
    const effects: DdlEffect[] = [];
    try {
      while (miner.scn < horizon.scn) {
        for await (const rows of miner.step(horizon.scn)) {
          for (const [scn, , , sql, code] of rows) if (code === Code.Ddl && scn > commit) effects.push(effectOf(sql!));
        }
      }
    } finally {
      await miner.close();
    }
    return effects;
  }
}

export const atScn = (scn: Scn) => `at SCN ${valueOf(scn)}`;
