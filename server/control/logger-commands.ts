import { writeFile } from 'node:fs/promises';
import { type Checkpoint, checkpointFor, type RestartTokens } from '@/server/changes/token';
import { FILE_MODE } from '@/server/log/folder';
import type { TableCounts } from '@/server/log/format';
import { findLogEnd } from '@/server/log/reader';
import { recover } from '@/server/log/recovery';
import { scanRecords } from '@/server/log/seek';
import { skipTo } from '@/server/log/special-start';
import { RecordKind } from '@/server/changes/block';
import { usingSource } from '@/server/sources';
import { type Actor, authorize } from './actor';
import { audit } from './audit';
import { updateCdct } from './cdct';
import { requireGroup } from './groups';
import { fromJson, metadata } from './metadata';
import { type RetentionReport, retentionReport } from './retention';
import { type WorkerStatus, workerStatuses } from './status';
import { requireOwnTokens } from './tokens/validate';
import { waitFor } from './wait';
import { pollWhile, whileStopped } from './workers/adoption';
import { askForRun } from './workers/commands';
import { requireWorker } from './workers/identity';
import { isHeld, Lease, readWorker } from './workers/lease';

/** Closes the open log file if it holds a change, so that batch extractions see it. Returns its number if so. */
export async function switchLogFile(actor: Actor, groupName: string): Promise<number | undefined> {
  authorize(actor, 'operator');
  const { folder } = await requireGroup(groupName);
  const { number } = await findLogEnd(folder, 'open');
  if (number === 0 || folder.readSeal(number)) return undefined;
  if (!(await scanRecords(folder, number, ({ kind }) => kind === RecordKind.Begin)).found) return undefined;
  await writeFile(folder.pathOf(number, 'switch'), '', { mode: FILE_MODE });
  await pollWhile(async () => {
    if (folder.readSeal(number)) return undefined;
    // A Logger that was killed has left the file open.
    const lease = await Lease.claim({ kind: 'logger', name: groupName });
    await lease?.holding(() => folder.takeEpoch().then((requireEpoch) => recover(folder, requireEpoch)));
    return `the Logger of ${groupName} to close its file`;
  });
  await updateCdct(groupName);
  await audit(actor, 'switch file', `logger ${groupName}`, { after: { closed: number } });
  return number;
}

/** Returns once everything committed so far is logged. A Logger that is not running is run once by the Listener. */
export async function runCycle(actor: Actor, groupName: string, timeoutMs: number): Promise<void> {
  authorize(actor, 'operator');
  const logger = await requireWorker(groupName, 'logger');
  const row = await readWorker(logger);
  await audit(actor, 'cycle', `logger ${groupName}`);
  await waitFor(actor, groupName, {
    timeoutMs,
    kind: 'logger',
    onPosition: row && isHeld(row) ? undefined : () => askForRun(logger),
  });
}

/** Keeps the log, and has it go on from later tokens, or without any from a new reader at the source's present. */
export async function specialStart(actor: Actor, groupName: string, tokens?: RestartTokens): Promise<Checkpoint> {
  authorize(actor, 'dba');
  const group = await requireGroup(groupName);
  const { row, folder, source } = group;
  if (tokens) await requireOwnTokens(group, [tokens]);
  const checkpoint = await whileStopped(groupName, [{ kind: 'logger', name: groupName }], async () => {
    const start = tokens
      ? checkpointFor(tokens)
      : await usingSource(source, async (opened) => {
          await opened.dropReader(source.captureId);
          return opened.createReader(source.captureId, () => undefined);
        });
    await skipTo(folder, fromJson<Checkpoint>(row.origin), start);
    return start;
  });
  await updateCdct(groupName);
  await audit(actor, 'special start', `logger ${groupName}`, { after: checkpoint });
  return checkpoint;
}

export interface LoggerStatistics {
  status: WorkerStatus;
  encrypted: boolean;
  retention: RetentionReport;
  /** Over the log files that are kept. */
  changes: number;
  uows: number;
  /** Over the newest `RECENT_FILES` of them. */
  tables: ({ table: string } & TableCounts)[];
}

const RECENT_FILES = 1000;

export async function loggerStatistics(actor: Actor, groupName: string): Promise<LoggerStatistics> {
  authorize(actor, 'viewer');
  const { folder } = await requireGroup(groupName);
  const { logFile } = await metadata();
  const where = { groupName };
  const { _sum } = await logFile.aggregate({ where, _sum: { changes: true, uows: true } });
  const tables = new Map<string, TableCounts>();
  for (const file of await logFile.findMany({
    where,
    select: { tables: true },
    orderBy: { number: 'desc' },
    take: RECENT_FILES,
  })) {
    for (const [table, counts] of Object.entries(fromJson<Record<string, TableCounts>>(file.tables))) {
      const sum = tables.get(table);
      if (!sum) tables.set(table, counts);
      else for (const key of Object.keys(sum) as (keyof TableCounts)[]) sum[key] += counts[key];
    }
  }
  return {
    status: (await workerStatuses(actor)).find(({ kind, name }) => kind === 'logger' && name === groupName)!,
    encrypted: folder.key !== undefined,
    retention: await retentionReport(groupName),
    changes: Number(_sum.changes ?? 0),
    uows: Number(_sum.uows ?? 0),
    tables: [...tables.keys()].sort().map((table) => ({ table, ...tables.get(table)! })),
  };
}
