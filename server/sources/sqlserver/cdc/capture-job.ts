import type { Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { NO_LSN, selectLsn } from '@/server/databases/sqlserver/catalog';
import { type Wait, waitFor } from '@/server/sources/change-tables/waiting';
import type { Sessions } from '@/server/sources/driver/session';
import { fault } from '@/server/sources/driver/tables';

export const CAPTURE_JOB = {
  process: "SQL Server's capture job",
  fix: "Start SQL Server Agent and run EXEC sys.sp_cdc_start_job @job_type = N'capture'; then see sys.dm_cdc_errors.",
};
const STALLED_SECONDS = 300;

export async function readCaptured(sessions: Sessions): Promise<Position> {
  const sql = `SELECT ${selectLsn('sys.fn_cdc_get_max_lsn()')} AS [lsn]`;
  return (await sessions.queryOne<{ lsn: Position | null }>(sql))!.lsn ?? NO_LSN;
}

interface Progress {
  now: string;
  /** Changes with each scan of the log that ends. */
  scan: string | null;
  scanStart: string | null;
  scanCommits: number | null;
  /** Of the last commit that was captured. */
  commitTime: string | null;
}

function readProgress(sessions: Sessions): Promise<Progress | undefined> {
  const time = (expression: string) => `CONVERT(char(23), ${expression}, 121)`;
  return sessions.queryOne<Progress>(`
    SELECT ${time('GETDATE()')} AS [now], s.[scan], s.[scanStart], s.[scanCommits],
           (SELECT TOP (1) ${time('tran_end_time')} FROM cdc.lsn_time_mapping ORDER BY start_lsn DESC) AS [commitTime]
    FROM (VALUES (1)) one (n) OUTER APPLY (
      SELECT TOP (1) CONCAT(session_id, ' ', empty_scan_count, ' ', ${time('end_time')}) AS [scan],
             ${time('start_time')} AS [scanStart], CONVERT(float, tran_count) AS [scanCommits]
      FROM sys.dm_cdc_log_scan_sessions
      WHERE session_id > 0 AND end_time IS NOT NULL AND error_count = 0 ORDER BY session_id DESC) s`);
}

/**
 * Nothing gives the end of the log. But the job has passed it once it has captured a commit that was made after the
 * call, or has found nothing in a scan that began after the call.
 */
export async function catchUp(sessions: Sessions, waiting: Pick<Wait, 'pollMs' | 'notify'>): Promise<Position> {
  const first = (await readProgress(sessions))!;
  let [lastScan, scansEnded] = [first.scan, 0];
  await waitFor({ ...CAPTURE_JOB, ...waiting }, async () => {
    const { now, scan, scanStart, scanCommits, commitTime } = (await readProgress(sessions))!;
    // A time in the future is from before the clocks went back.
    const isLater = (time: string | null) => time !== null && time > first.now && time <= now;
    if (scan !== null && scan !== lastScan) [lastScan, scansEnded] = [scan, scansEnded + 1];
    const foundNothing =
      scan !== null && scanCommits === 0 && (scansEnded > 1 || (scansEnded > 0 && isLater(scanStart)));
    return foundNothing || isLater(commitTime) || `${lastScan} ${commitTime}`;
  });
  return readCaptured(sessions);
}

export async function checkCaptureJob(sessions: Sessions): Promise<Check[]> {
  const last = await sessions.queryOne<{ idleSeconds: number; errors: number }>(`
    SELECT TOP (1) DATEDIFF(second, COALESCE(end_time, GETDATE()), GETDATE()) AS [idleSeconds], error_count AS [errors]
    FROM sys.dm_cdc_log_scan_sessions WHERE session_id > 0 ORDER BY session_id DESC`);
  const trouble = !last
    ? 'has not run'
    : last.errors > 0
      ? 'is failing'
      : last.idleSeconds > STALLED_SECONDS && 'has stopped';
  return trouble
    ? [fault('capture-job', `The capture job ${trouble}, so no change is captured.`, CAPTURE_JOB.fix)]
    : [];
}
