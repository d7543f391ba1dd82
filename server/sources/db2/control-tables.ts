import { randomBytes } from 'node:crypto';
import type { TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import type { Db2Address } from '@/server/databases/db2/connection-url';
import { type Dialect, DIALECTS } from '@/server/databases/db2/platforms';
import { TailraceError } from '@/server/errors';
import { type CommitFacts, later, type Range } from '@/server/sources/change-tables/method';
import { waitFor } from '@/server/sources/change-tables/waiting';
import { quoteName, quoteTable, quoteText, type Sessions } from '@/server/sources/driver/session';
import type { Notify } from '@/server/sources/source';

export const CAPTURE_FIX = 'Start Capture (asncap, or STRDPRCAP on IBM i), and see its messages in IBMSNAP_CAPTRACE.';

export const NO_JOURNAL_SIGNALS = {
  message:
    'On IBM i, a Capture schema without exactly one journal signal table (IBMSNAP_SIGNAL_library_journal) is not supported.',
  fix: 'Use one Capture schema for each journal, and register a table in it with ADDDPRREG.',
};

/** A source table's row in IBMSNAP_REGISTER. */
export interface Registration extends TableName {
  cdSchema: string;
  cdName: string;
  /** A active, I inactive, S stopped. */
  state: string;
  stateInfo: string | null;
  /** Unbroken capture begins here. A restart, a cold start or retention pruning raises it. */
  low: Position | null;
  beforePrefix: string | null;
  /** Y if an update is stored as a delete and an insert. */
  splitsUpdates: string | null;
  /** Changes when the table or its CD table is altered. Null if either is gone. */
  version: string | null;
}

/** Positions come from the server or from our own tokens, but go into SQL as text. */
export function bits(position: Position): string {
  if (!/^([0-9A-F]{2})+$/.test(position)) throw new TailraceError('damaged-log', 'A Db2 position is not hexadecimal.');
  return `X'${position}'`;
}

/** The control tables of IBM's Capture program, which reads the log and fills a CD table for each source table. */
export class Control {
  readonly dialect: Dialect;

  constructor(
    readonly sessions: Sessions,
    readonly address: Db2Address,
  ) {
    this.dialect = DIALECTS[address.platform];
  }

  table(name: string): string {
    return `${quoteName(this.address.captureSchema)}.IBMSNAP_${name}`;
  }

  /** One for each log that Capture reads, and none before it has first run. */
  async restartPoints(): Promise<Position[]> {
    const rows = await this.sessions.query<{ position: Position; global: Position | null }>(`
      SELECT HEX(MAX_COMMITSEQ) AS "position",
             (SELECT HEX(MAX(SYNCHPOINT)) FROM ${this.table('REGISTER')} WHERE GLOBAL_RECORD = 'Y') AS "global"
      FROM ${this.table('RESTART')}`);
    // The CD tables are complete up to either. A commit that fills none of them, like our signal, may move only one.
    return rows.map(({ position, global }) =>
      this.address.platform !== 'ibmi' && global?.length === position.length ? later(position, global) : position,
    );
  }

  /** Where a signal gets a position among the commits. On IBM i that takes a table in the tables' own journal. */
  async journalSignals(): Promise<string | undefined> {
    if (this.address.platform !== 'ibmi') return this.table('SIGNAL');
    const schema = this.address.captureSchema;
    const [found, other] = await this.sessions.query<{ name: string }>(`
      SELECT RTRIM(TABLE_NAME) AS "name" FROM (${this.dialect.tables}) t
      WHERE SCHEMA_NAME = ${quoteText(schema)} AND TABLE_NAME LIKE 'IBMSNAP!_SIGNAL!_%' ESCAPE '!'`);
    return found && !other ? quoteTable({ schema, name: found.name }) : undefined;
  }

  async captured(): Promise<Position> {
    const points = await this.restartPoints();
    const fault = restartFault(points);
    if (fault) throw new TailraceError(points.length === 0 ? 'busy' : 'unsupported', fault.message, fault.fix);
    return points[0]!;
  }

  registrations(): Promise<Registration[]> {
    const { tables } = this.dialect;
    return this.sessions.query<Registration>(`
      SELECT RTRIM(r.SOURCE_OWNER) AS "schema", RTRIM(r.SOURCE_TABLE) AS "name", RTRIM(r.CD_OWNER) AS "cdSchema",
             RTRIM(r.CD_TABLE) AS "cdName", r.STATE AS "state", RTRIM(r.STATE_INFO) AS "stateInfo",
             HEX(r.CD_OLD_SYNCHPOINT) AS "low", RTRIM(r.BEFORE_IMG_PREFIX) AS "beforePrefix",
             r.CHG_UPD_TO_DEL_INS AS "splitsUpdates",
             CAST(s.ALTERED AS VARCHAR(32)) CONCAT CAST(c.ALTERED AS VARCHAR(32)) AS "version"
      FROM ${this.table('REGISTER')} r
      LEFT JOIN (${tables}) s ON s.SCHEMA_NAME = r.SOURCE_OWNER AND s.TABLE_NAME = r.SOURCE_TABLE
      LEFT JOIN (${tables}) c ON c.SCHEMA_NAME = r.CD_OWNER AND c.TABLE_NAME = r.CD_TABLE
      WHERE r.GLOBAL_RECORD = 'N' AND r.SOURCE_VIEW_QUAL = 0 AND r.CD_TABLE IS NOT NULL`);
  }

  async commits({ after, through }: Range, limit: number): Promise<CommitFacts[]> {
    const time = '(IBMSNAP_LOGMARKER - CURRENT TIMEZONE)';
    return (await this.sessions.page(`
      SELECT HEX(IBMSNAP_COMMITSEQ),
             (DOUBLE(DAYS(${time}) - DAYS('1970-01-01')) * 86400 + MIDNIGHT_SECONDS(${time})) * 1000 + MICROSECOND(${time}) / 1000,
             HEX(IBMSNAP_UOWID), RTRIM(IBMSNAP_AUTHID)
      FROM ${this.table('UOW')} WHERE IBMSNAP_COMMITSEQ > ${bits(after)} AND IBMSNAP_COMMITSEQ <= ${bits(through)}
      ORDER BY IBMSNAP_COMMITSEQ FETCH FIRST ${limit} ROWS ONLY`)) as CommitFacts[];
  }

  /** Returns the table that the signal went to. */
  async signal(type: 'CMD' | 'USER', subtype: string, input: string): Promise<string> {
    const table = type === 'CMD' ? this.table('SIGNAL') : await this.journalSignals();
    if (!table) throw new TailraceError('unsupported', NO_JOURNAL_SIGNALS.message, NO_JOURNAL_SIGNALS.fix);
    await this.sessions.query(`
      INSERT INTO ${table} (SIGNAL_TIME, SIGNAL_TYPE, SIGNAL_SUBTYPE, SIGNAL_INPUT_IN, SIGNAL_STATE)
      VALUES (CURRENT TIMESTAMP, '${type}', '${subtype}', ${quoteText(input)}, 'P')`);
    return table;
  }

  /** Capture meets a signal in the log, behind every earlier commit, and writes its position back. */
  async catchUp(notify?: Notify): Promise<Position> {
    const input = randomBytes(8).toString('hex');
    const table = await this.signal('USER', 'TAILRACE', input);
    const ours = `FROM ${table} WHERE SIGNAL_SUBTYPE = 'TAILRACE' AND SIGNAL_INPUT_IN = '${input}'`;
    let captured = '';
    try {
      await waitFor(
        { process: "Db2's Capture program", fix: CAPTURE_FIX, pollMs: this.address.pollMs, notify },
        async () => {
          const answer = await this.sessions.queryOne<{ position: Position | null }>(
            `SELECT HEX(SIGNAL_LSN) AS "position" ${ours}`,
          );
          captured = await this.captured();
          return (!!answer?.position && captured >= answer.position) || captured;
        },
      );
    } finally {
      await this.sessions.query(`DELETE ${ours}`).catch(() => undefined);
    }
    return captured;
  }

  /** After this long, Capture prunes changes whether or not they were read. */
  async retentionMinutes(): Promise<number | undefined> {
    const sql = `SELECT RETENTION_LIMIT AS "minutes" FROM ${this.table('CAPPARMS')}`;
    return (await this.sessions.queryOne<{ minutes: number | null }>(sql))?.minutes ?? undefined;
  }
}

export function restartFault(points: Position[]): { message: string; fix: string } | undefined {
  if (points.length === 0) return { message: 'Capture has not run yet.', fix: CAPTURE_FIX };
  if (points.length === 1) return undefined;
  return {
    message:
      'Capture reads several journals in this schema. Their commits have no common order, so this is not supported.',
    fix: 'Use one Capture schema, and one group, for each journal.',
  };
}

export const isNamed = (table: TableName) => (other: TableName) =>
  other.schema === table.schema && other.name === table.name;
