import type { TableName } from '@/server/changes/table';
import type { ServerFacts } from '@/server/databases/oracle/catalog';
import { hasNumber, LOG_UNREADABLE, OracleError } from '@/server/databases/oracle/errors';
import { TailraceError } from '@/server/errors';
import { closed, quoteText, type Session, type Sessions } from '@/server/sources/driver/session';
import { gap } from '@/server/sources/gap';
import { chooseLogs, listLogs, openRoot, type RedoLog } from './logs';
import { earlier, type Scn, scnOf, selectScn, valueOf } from './positions';

/** OPERATION_CODE. Oracle documents 28 for an erase, and sends 29. */
export const Code = {
  Insert: 1,
  Delete: 2,
  Update: 3,
  Ddl: 5,
  Start: 6,
  Commit: 7,
  LobLocator: 9,
  LobWrite: 10,
  LobTrim: 11,
  DocumentedLobErase: 28,
  LobErase: 29,
  MissingScn: 34,
  Rollback: 36,
  Unsupported: 255,
} as const;

export type MinedRow = [
  scn: Scn,
  address: string,
  continued: number,
  sql: string | null,
  code: number,
  undoSegment: number,
  slot: number,
  sequence: number,
  owner: string | null,
  table: string | null,
  rowId: string | null,
  isUndo: number,
  commitSeconds: number | null,
  user: string | null,
];
const [ADDRESS, CONTINUED, SQL] = [1, 2, 3] as const;

const ZONE_OFFSET = '(SYSDATE - CAST(SYS_EXTRACT_UTC(SYSTIMESTAMP) AS DATE))';
const SELECT = `
  SELECT ${selectScn('scn')}, rs_id, csf, sql_redo, operation_code, xidusn, xidslt, xidsqn, seg_owner, table_name,
         row_id, rollback,
         CASE WHEN operation_code = 7 THEN ROUND((timestamp - DATE '1970-01-01' - ${ZONE_OFFSET}) * 86400) END,
         CASE WHEN operation_code = 7 THEN username END
  FROM v$logmnr_contents`;

const LOGS_PER_STEP = 4;

export function tableList(tables: TableName[]): string {
  const pairs = tables.map(({ schema, name }) => `(${quoteText(schema)}, ${quoteText(name)})`);
  return pairs.join(', ') || '(NULL, NULL)';
}

/** Which rows to mine: these codes on these tables, and these other codes whatever their table. */
export interface RowFilter {
  tables: TableName[];
  tableCodes: number[];
  otherCodes: number[];
}

/**
 * Reads each row of the redo once, in SCN order.
 *
 * An SCN alone is no cursor: an open transaction's redo can reach the log late, with its early SCN. Nor is an address,
 * since the log is not in SCN order. But the log only grows, so a row is new if it is past either.
 */
export class Miner {
  /** Every commit up to here has been read. */
  scn: Scn;
  readonly #sessions: Sessions;
  readonly #server: ServerFacts;
  readonly #sql: string;
  #address = ' ';
  #started = false;
  #lastSequence?: number;
  #root?: Session;
  #closed = false;

  /** Starts with the whole log that holds `resume`. */
  constructor(sessions: Sessions, server: ServerFacts, { tables, tableCodes, otherCodes }: RowFilter, resume: Scn) {
    this.#sessions = sessions;
    this.#server = server;
    this.scn = scnOf(valueOf(resume) - 1n);
    const container = server.containerId > 0 ? `src_con_name = ${quoteText(server.container)} AND ` : '';
    this.#sql = `${SELECT}
      WHERE scn <= TO_NUMBER(:high) AND (scn > TO_NUMBER(:low) OR rs_id > :address)
        AND (operation_code = ${Code.MissingScn} OR ${container}(operation_code IN (${otherCodes.join(', ') || 'NULL'})
          OR operation_code IN (${tableCodes.join(', ')}) AND (seg_owner, table_name) IN (${tableList(tables)})
            AND (operation_code <> ${Code.Ddl} OR info IS NULL OR info NOT LIKE 'INTERNAL DDL%')))`;
  }

  /** Mines towards `horizon`, a few logs at most. After a failure the miner is of no more use. */
  async *step(horizon: Scn, onStarted?: () => Promise<void>): AsyncGenerator<MinedRow[]> {
    const root = (this.#root ??= await openRoot(this.#sessions, this.#server));
    if (this.#closed) {
      await this.#disconnect();
      throw closed();
    }
    const from = scnOf(valueOf(this.scn) + 1n);
    const logs = chooseLogs(await listLogs(root, this.#server, from), from, LOGS_PER_STEP, this.#lastSequence);
    const { next, sequence } = logs.at(-1)!;
    const through = earlier(horizon, next && scnOf(valueOf(next) - 1n));
    const [low, high] = [this.#started ? String(valueOf(this.scn)) : '0', String(valueOf(through))];
    const needed = logs.filter(({ first }) => first <= through);
    try {
      await startMining(root, needed, high);
      await onStarted?.();
      let begun: MinedRow | undefined;
      for await (const batch of root.batches(this.#sql, { low, high, address: this.#address })) {
        const whole: MinedRow[] = [];
        for (const row of batch as MinedRow[]) {
          if (row[ADDRESS] > this.#address) this.#address = row[ADDRESS];
          if (begun && begun[ADDRESS] !== row[ADDRESS]) throw unfinished(begun);
          if (begun) begun[SQL] += row[SQL] ?? '';
          begun ??= row;
          if (row[CONTINUED] === 1) continue;
          whole.push(begun);
          begun = undefined;
        }
        yield whole;
      }
      if (begun) throw unfinished(begun);
      await root.query('BEGIN DBMS_LOGMNR.END_LOGMNR; END;');
    } catch (error) {
      throw hasNumber(error, LOG_UNREADABLE) ? gap(`A redo log that Oracle lists is gone (${error.message}).`) : error;
    }
    // The server's memory for a mining session grows until the session ends.
    if (sequence !== (this.#lastSequence ?? sequence)) await this.#disconnect();
    [this.scn, this.#started, this.#lastSequence] = [through, true, needed.at(-1)!.sequence];
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#disconnect();
  }

  async #disconnect(): Promise<void> {
    const root = this.#root;
    this.#root = undefined;
    await root?.close();
  }
}

async function startMining(root: Session, logs: RedoLog[], high: string): Promise<void> {
  for (const { file } of logs) await root.query('BEGIN DBMS_LOGMNR.ADD_LOGFILE(:name); END;', { name: file });
  await root.query(
    `BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => TO_NUMBER(:low), ENDSCN => TO_NUMBER(:high), OPTIONS =>
       DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + DBMS_LOGMNR.NO_ROWID_IN_STMT + DBMS_LOGMNR.NO_SQL_DELIMITER); END;`,
    { low: String(valueOf(logs[0]!.first)), high },
  );
  const added = await root.query<{ sequence: number }>('SELECT sequence# AS "sequence" FROM v$logmnr_logs');
  const reused = logs.find((log) => !added.some(({ sequence }) => sequence === log.sequence));
  if (reused) throw new OracleError(310, `The online log ${reused.file} was reused before it could be read.`);
}

function unfinished([scn]: MinedRow): TailraceError {
  return new TailraceError('busy', `LogMiner gave only part of a statement at SCN ${valueOf(scn)}.`);
}
