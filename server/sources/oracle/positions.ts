import type { Checkpoint, Position } from '@/server/changes/token';
import type { ServerFacts } from '@/server/databases/oracle/catalog';
import type { Sessions } from '@/server/sources/driver/session';
import { gap } from '@/server/sources/gap';

/*
 * A UOW's position is its commit's SCN and then its transaction id, since commits can share an SCN. A restart token is
 * an SCN in the log in which the oldest open transaction began, then the database's id and incarnation.
 */

/** 16 hex digits, so that SCNs compare as strings. They outgrow a JS number. */
export type Scn = string;

const DIGITS = 16;

export const scnOf = (value: bigint | string): Scn => BigInt(value).toString(16).toUpperCase().padStart(DIGITS, '0');
export const valueOf = (scn: Scn) => BigInt(`0x${scn}`);
/** SQL for an SCN in our form. */
export const selectScn = (expression: string) => `TO_CHAR(${expression}, 'FM0${'X'.repeat(DIGITS - 1)}')`;
export const earlier = (a: Scn, b: Scn | null | undefined) => (b && b < a ? b : a);

export const identityOf = ({ databaseId, incarnation }: ServerFacts) => scnOf(databaseId) + scnOf(incarnation);
export const positionThrough = (scn: Scn): Position => scn + 'F'.repeat(DIGITS);

/** Where to mine from. */
export function resumeScn({ restart }: Checkpoint, server: ServerFacts): Scn {
  if (restart.slice(DIGITS) === identityOf(server)) return restart.slice(0, DIGITS);
  throw gap('This is not the Oracle database on which capture began, or it has been opened with RESETLOGS since.');
}

/** Every commit up to `scn` is in the log files, and every transaction still open then began at `oldest` or later. */
export interface Horizon {
  scn: Scn;
  oldest: Scn;
}

export async function currentScn(sessions: Sessions): Promise<Scn> {
  return (await sessions.queryOne<{ scn: Scn }>(`SELECT ${selectScn('current_scn')} AS "scn" FROM v$database`))!.scn;
}

export async function readHorizon(sessions: Sessions): Promise<Horizon> {
  const before = await currentScn(sessions);
  const open = await sessions.queryOne<{ scn: Scn | null }>(
    `SELECT ${selectScn('MIN(start_scn)')} AS "scn" FROM v$transaction WHERE start_scn > 0`,
  );
  const scn = await currentScn(sessions);
  // A commit has its SCN before it is written. Waiting for an empty one of our own writes all the earlier ones.
  await sessions.query(
    'DECLARE id VARCHAR2(100); BEGIN id := DBMS_TRANSACTION.LOCAL_TRANSACTION_ID(TRUE); COMMIT WRITE IMMEDIATE WAIT; END;',
  );
  return { scn, oldest: earlier(before, open?.scn) };
}

export function checkpointAt({ scn, oldest }: Horizon, server: ServerFacts): Checkpoint {
  return { position: positionThrough(scn), restart: oldest + identityOf(server) };
}
