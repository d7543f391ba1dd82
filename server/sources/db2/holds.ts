import { randomBytes } from 'node:crypto';
import type { TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import type { Holds } from '@/server/sources/change-tables/method';
import { quoteText } from '@/server/sources/driver/session';
import { gap } from '@/server/sources/gap';
import { bits, type Control, isNamed } from './control-tables';

const SERVER = "'TAILRACE'";
const LOAD_PREFIX = 'LOAD-';
const LOAD_DAYS = 2;
/** TARGET_STRUCTURE for a user copy. */
const USER_COPY = 8;

interface Member extends TableName {
  readerId: string;
  cdSchema: string;
  cdName: string;
  mapId: string;
}

/**
 * Subscribes as IBM's Apply program would, so that Capture prunes nothing that a reader still needs. The group is an
 * Apply qualifier, each reader a subscription set in IBMSNAP_PRUNE_SET, and each table a member in IBMSNAP_PRUNCNTL.
 */
export class PruningHolds implements Holds {
  readonly #qualifier: string;
  readonly #sets: string;
  readonly #members: string;

  constructor(
    readonly control: Control,
    readonly captureId: string,
  ) {
    this.#qualifier = quoteText(`TR${captureId}`);
    this.#sets = control.table('PRUNE_SET');
    this.#members = control.table('PRUNCNTL');
  }

  async create(readerId: string): Promise<void> {
    const position = await this.control.captured();
    if ((await this.#position(readerId)) === undefined) {
      await this.#run(`INSERT INTO ${this.#sets} (TARGET_SERVER, APPLY_QUAL, SET_NAME, SYNCHTIME, SYNCHPOINT)
        VALUES (${SERVER}, ${this.#qualifier}, ${quoteText(readerId)}, CURRENT TIMESTAMP, ${bits(position)})`);
    }
    const members = await this.#readMembers();
    const tables = members.filter((member) => member.readerId === this.captureId);
    await this.#join(readerId, tables, members, position);
  }

  async createTemporary(): Promise<string> {
    const abandoned = `SET_NAME LIKE '${LOAD_PREFIX}%' AND SYNCHTIME < CURRENT TIMESTAMP - ${LOAD_DAYS} DAYS`;
    await this.#delete(abandoned);
    const readerId = LOAD_PREFIX + randomBytes(6).toString('hex');
    await this.create(readerId);
    return readerId;
  }

  /** Gives every reader these tables, and returns the group's own MAP_ID for each. */
  async addTables(tables: Omit<Member, 'readerId' | 'mapId'>[]): Promise<string[]> {
    await this.create(this.captureId);
    const sets = await this.control.sessions.query<{ readerId: string; position: Position }>(
      `SELECT RTRIM(SET_NAME) AS "readerId", HEX(SYNCHPOINT) AS "position" FROM ${this.#sets} WHERE ${this.#ours()}`,
    );
    const before = await this.#readMembers();
    for (const { readerId, position } of sets) await this.#join(readerId, tables, before, position);
    const own = (await this.#readMembers()).filter(({ readerId }) => readerId === this.captureId);
    return tables.map((table) => own.find(isNamed(table))!.mapId);
  }

  async verify(readerId: string, after?: Position): Promise<void> {
    const position = await this.#position(readerId);
    if (position === undefined) throw gap(`This reader's row in ${this.#sets} is gone, so Capture may have pruned.`);
    if (after !== undefined && position > after)
      throw gap('Capture was already told that it may prune what is asked for.');
  }

  async advance(readerId: string, position: Position): Promise<void> {
    for (const table of [this.#sets, this.#members]) {
      await this.#run(`UPDATE ${table} SET SYNCHPOINT = ${bits(position)}, SYNCHTIME = CURRENT TIMESTAMP
        WHERE ${this.#ours(readerId)} AND SYNCHPOINT < ${bits(position)}`);
    }
  }

  drop(readerId: string): Promise<void> {
    return this.#delete(`SET_NAME = ${quoteText(readerId)}`);
  }

  async dropTables(tables: TableName[]): Promise<void> {
    for (const { schema, name } of tables) {
      await this.#run(`DELETE FROM ${this.#members}
        WHERE ${this.#ours()} AND SOURCE_OWNER = ${quoteText(schema)} AND SOURCE_TABLE = ${quoteText(name)}`);
    }
  }

  dropAll(): Promise<void> {
    return this.#delete('1 = 1');
  }

  async #join(readerId: string, tables: Omit<Member, 'readerId' | 'mapId'>[], members: Member[], position: Position) {
    const joined = members.filter((member) => member.readerId === readerId);
    for (const table of tables.filter((wanted) => !joined.some(isNamed(wanted)))) {
      // IBM's tools number their own rows from the highest, so ours must be numbers too.
      const ids = await this.control.sessions.query<{ mapId: string }>(
        `SELECT MAP_ID AS "mapId" FROM ${this.#members}`,
      );
      const mapId = ids.reduce((highest, row) => Math.max(highest, Number(row.mapId) || 0), 0) + 1;
      const [source, cd] = [
        [table.schema, table.name],
        [table.cdSchema, table.cdName],
      ].map((name) => name.map(quoteText).join(', '));
      await this
        .#run(`INSERT INTO ${this.#members} (TARGET_SERVER, APPLY_QUAL, SET_NAME, SYNCHTIME, SYNCHPOINT, SOURCE_OWNER,
          SOURCE_TABLE, TARGET_OWNER, TARGET_TABLE, PHYS_CHANGE_OWNER, PHYS_CHANGE_TABLE, SOURCE_VIEW_QUAL, CNTL_SERVER, TARGET_STRUCTURE, MAP_ID)
        VALUES (${SERVER}, ${this.#qualifier}, ${quoteText(readerId)}, CURRENT TIMESTAMP, ${bits(position)}, ${source},
          ${source}, ${cd}, 0, ${SERVER}, ${USER_COPY}, '${mapId}')`);
    }
  }

  #readMembers(): Promise<Member[]> {
    return this.control.sessions.query<Member>(`
      SELECT RTRIM(SET_NAME) AS "readerId", RTRIM(SOURCE_OWNER) AS "schema", RTRIM(SOURCE_TABLE) AS "name",
             RTRIM(PHYS_CHANGE_OWNER) AS "cdSchema", RTRIM(PHYS_CHANGE_TABLE) AS "cdName", MAP_ID AS "mapId"
      FROM ${this.#members} WHERE ${this.#ours()}`);
  }

  async #position(readerId: string): Promise<Position | undefined> {
    const sql = `SELECT HEX(SYNCHPOINT) AS "position" FROM ${this.#sets} WHERE ${this.#ours(readerId)}`;
    return (await this.control.sessions.queryOne<{ position: Position }>(sql))?.position;
  }

  /** The set goes first, so that a reader never trusts one that has lost its members. */
  async #delete(condition: string): Promise<void> {
    for (const table of [this.#sets, this.#members])
      await this.#run(`DELETE FROM ${table} WHERE ${this.#ours()} AND ${condition}`);
  }

  #ours(readerId?: string): string {
    const set = readerId === undefined ? '' : ` AND SET_NAME = ${quoteText(readerId)}`;
    return `TARGET_SERVER = ${SERVER} AND APPLY_QUAL = ${this.#qualifier}${set}`;
  }

  async #run(sql: string): Promise<void> {
    await this.control.sessions.query(sql);
  }
}
