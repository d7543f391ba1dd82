import * as z from 'zod';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { type LockedKey, unlockKey } from '@/server/log/encryption';
import type { LogFileEntry } from '@/server/log/format';
import { scanRecords } from '@/server/log/seek';
import { type Actor, authorize } from './actor';
import { tendArchiveJob } from './archive';
import { audit } from './audit';
import { updateCdct } from './cdct';
import { rebuildFromFolder, replaceCdct } from './cdct-rebuild';
import { requireGroup } from './groups';
import { readLockedKey } from './hosts/log-jobs';
import { logOf } from './hosts/logs';
import { storeLogKey } from './log-key';
import { fromJson, type LogFile, metadata } from './metadata';
import { expireJob, type RetentionReport } from './retention';

function entryOf(row: LogFile) {
  const { groupName: _group, bytes, changes, uows, tables, ...rest } = row;
  return {
    ...rest,
    bytes: Number(bytes),
    changes: Number(changes),
    uows: Number(uows),
    tables: fromJson<LogFileEntry['tables']>(tables),
  };
}

export async function cdctReport(actor: Actor, groupName: string) {
  authorize(actor, 'viewer');
  const { row, config } = await requireGroup(groupName);
  const placeOf = ({ number }: LogFile) =>
    number <= row.offloadedThrough ? 'archive' : config.archive && number <= row.archivedThrough ? 'both' : 'disk';
  const files = await (await metadata()).logFile.findMany({ where: { groupName }, orderBy: { number: 'asc' } });
  return files.map((file) => ({ ...entryOf(file), place: placeOf(file) }));
}

/** Returns how many files there are. */
export async function rebuildCdct(actor: Actor, groupName: string): Promise<number> {
  authorize(actor, 'dba');
  const files = await rebuildFromFolder(await requireGroup(groupName), groupName);
  await audit(actor, 'rebuild CDCT', `group ${groupName}`, { after: { files } });
  return files;
}

export interface LogFinding {
  file: string;
  /** `orphaned`: on disk, but not in the CDCT. */
  kind: 'orphaned' | 'missing' | 'damaged';
  message: string;
}

/** Reads every log file in full, and compares the folder with the CDCT. */
export async function checkLogFiles(
  actor: Actor,
  groupName: string,
  onProgress?: (done: number, all: number) => void,
): Promise<LogFinding[]> {
  authorize(actor, 'operator');
  const folder = await logOf(await requireGroup(groupName));
  const entered = new Set(
    (await (await metadata()).logFile.findMany({ where: { groupName }, select: { number: true } })).map(
      ({ number }) => number,
    ),
  );
  const present = new Set(await folder.list());
  const known = [...new Set([...entered, ...present])].sort((a, b) => a - b);
  const findings: LogFinding[] = [];
  for (const [at, number] of known.entries()) {
    const find = (kind: LogFinding['kind'], message: string, which = number) =>
      findings.push({ file: folder.pathOf(which), kind, message });
    if (at > 0 && known[at - 1]! < number - 1)
      find(
        'missing',
        `The files numbered ${known[at - 1]! + 1} to ${number - 1} are neither on disk nor in the CDCT.`,
        number - 1,
      );
    if (!present.has(number)) {
      find('missing', 'It is in the CDCT, but not on disk.');
      continue;
    }
    try {
      const { sealed, followed } = await folder.extentOf(number);
      if (!sealed && followed) find('damaged', 'Its seal is missing. `tailrace cdct rebuild` writes it again.');
      else if (sealed && !entered.has(number))
        find('orphaned', 'It is on disk, but not in the CDCT. `tailrace cdct rebuild` enters it.');
      await scanRecords(folder, number, () => false);
    } catch (error) {
      if (codeOf(error) === 'connection-failed') throw error;
      find(codeOf(error) === 'gap' ? 'missing' : 'damaged', messageOf(error));
    }
    onProgress?.(at + 1, known.length);
  }
  return findings;
}

export async function expireLogFiles(actor: Actor, groupName: string): Promise<RetentionReport> {
  authorize(actor, 'operator');
  const group = await requireGroup(groupName);
  const report = await (group.config.archive ? tendArchiveJob : expireJob)(group, groupName);
  await audit(actor, 'expire log files', `group ${groupName}`, { after: report.expired });
  return report;
}

const hex = z.string().regex(/^[\dA-Fa-f]*$/);
const count = z.int().nonnegative();
const time = z.coerce.date();
const BACKUP_FORMAT = 'tailrace-cdct-1';

export const cdctBackup = z.object({
  format: z.literal(BACKUP_FORMAT),
  group: z.string(),
  captureId: z.string(),
  key: z
    .object({
      firstFile: count,
      scrypt: z.object({ N: count.max(1 << 17), r: count.max(8), p: count.max(4), salt: hex }),
      sealed: hex,
    })
    .optional() satisfies z.ZodType<LockedKey | undefined>,
  files: z.array(
    z.object({
      number: count,
      bytes: count,
      changes: count,
      uows: count,
      startPosition: hex,
      endPosition: hex,
      endRestart: hex,
      firstCommitAt: time.nullable(),
      lastCommitAt: time.nullable(),
      openedAt: time,
      closedAt: time.nullable(),
      tables: z.record(z.string(), z.object({ inserts: count, updates: count, deletes: count, truncates: count })),
    }),
  ),
});

/** It holds the log's key only under its password. */
export async function backUpCdct(actor: Actor, groupName: string): Promise<z.output<typeof cdctBackup>> {
  authorize(actor, 'dba');
  const group = await requireGroup(groupName);
  await audit(actor, 'back up CDCT', `group ${groupName}`);
  return {
    format: BACKUP_FORMAT,
    group: groupName,
    captureId: group.row.captureId,
    key: await readLockedKey(group),
    files: (await cdctReport(actor, groupName)).map(({ place: _place, ...file }) => file),
  };
}

/** Files closed since the backup are entered too. Returns how many entries it restored. */
export async function restoreCdct(actor: Actor, groupName: string, text: string, password?: string): Promise<number> {
  authorize(actor, 'dba');
  const opened = await requireGroup(groupName);
  const folder = await logOf(opened);
  const { captureId, group, key, files } = parseBackup(text);
  if (captureId !== folder.captureId) {
    throw new TailraceError(
      'bad-config',
      `The backup is of another log than that of ${groupName}: it is of ${group}, or from before a cold start.`,
      `Use a newer backup, or \`tailrace cdct rebuild ${groupName}\`.`,
    );
  }
  if (key) {
    if (password === undefined)
      throw new TailraceError(
        'bad-config',
        'The backup is of an encrypted log.',
        'Give the password that the log had when the backup was made.',
      );
    const unlocked = await unlockKey(key, password);
    if (folder.key?.secret !== unlocked.secret || !(await readLockedKey(opened)))
      await storeLogKey(groupName, { key: unlocked, password });
  }
  const oldest = (await folder.oldest()) ?? 0;
  const kept = files.filter(({ number }) => number >= oldest);
  await replaceCdct(
    groupName,
    kept.map((file) => ({ ...file, groupName })),
  );
  await updateCdct(groupName);
  await audit(actor, 'restore CDCT', `group ${groupName}`, { after: { files: kept.length } });
  return kept.length;
}

function parseBackup(text: string): z.output<typeof cdctBackup> {
  try {
    return cdctBackup.parse(JSON.parse(text.trim()));
  } catch {
    throw new TailraceError(
      'bad-config',
      'This is not a whole CDCT backup in UTF-8.',
      'Give a file as `tailrace cdct backup` wrote it.',
    );
  }
}
