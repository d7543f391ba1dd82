import { type Boundary, readBoundary, readTimeMs, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import type { Checkpoint, Position } from '@/server/changes/token';
import { LogFileReader, readFileHeader } from './file-reader';
import type { LogFiles } from './files';
import { damaged, type LogFileEntry } from './format';

/** The first file that is not sealed as `passed`. Files are probed by number, so the cost hardly grows with the log. */
async function firstFileNot(
  folder: LogFiles,
  passed: (seal: LogFileEntry) => boolean | Promise<boolean>,
): Promise<number> {
  const isPassed = async (number: number) => {
    const seal = await folder.readSeal(number);
    return seal !== undefined && passed(seal);
  };
  let first = (await folder.oldest()) ?? ((await folder.newest('closed')) || 1);
  while (await isPassed(first)) {
    let stride = 1;
    while (await isPassed(first + stride)) stride *= 2;
    for (stride >>= 1; stride > 0; stride >>= 1) if (await isPassed(first + stride)) first += stride;
    first++;
    if (await isReadable(folder, first)) break;
    // A file that holds nothing we need may be gone.
    const later = (await folder.list('seal')).find((number) => number > first);
    if (later !== undefined && (await isPassed(later))) first = later;
  }
  return first;
}

async function isReadable(folder: LogFiles, number: number): Promise<boolean> {
  return (await folder.extentOf(number)).bytes > 0;
}

/** The file in which reading the UOWs after `position` starts. It may not exist yet. */
export async function fileAfter(folder: LogFiles, position: Position | undefined): Promise<number> {
  const number = await firstFileNot(folder, ({ end }) => position !== undefined && end.position <= position);
  if (position === undefined || (await isReadable(folder, number))) return number;
  for (const later of (await folder.list()).filter((other) => other > number).slice(0, 1)) {
    if ((await startOf(folder, later)).position <= position) return later;
  }
  return number;
}

export async function startOf(folder: LogFiles, number: number): Promise<Checkpoint> {
  return ((await folder.readSeal(number)) ?? (await readFileHeader(folder, number))).start;
}

/** Where the oldest log file starts, if there is one. */
export async function logStart(folder: LogFiles): Promise<Checkpoint | undefined> {
  const oldest = await folder.oldest();
  return oldest === undefined ? undefined : startOf(folder, oldest);
}

/** Calls `visit` for each record that readers can see in one file, until it returns true. Returns the boundary before it. */
export async function scanRecords(
  folder: LogFiles,
  number: number,
  visit: (cursor: BlockCursor) => boolean,
): Promise<{ found: boolean; before: Checkpoint }> {
  const { bytes } = await folder.extentOf(number);
  const file = await LogFileReader.open(folder, number);
  try {
    const cursor = new BlockCursor();
    let before: Checkpoint | Boundary = file.header.start;
    while (file.offset < bytes) {
      const block = await file.read(bytes);
      if (!block) throw damaged(file.path, `it fails its checks at byte ${file.offset}`);
      let boundary = -1;
      for (cursor.open(block.bytes); cursor.next();) {
        if (visit(cursor))
          return { found: true, before: checkpointOf(boundary < 0 ? before : readBoundary(block.bytes, boundary)) };
        if (cursor.kind === RecordKind.Commit || cursor.kind === RecordKind.Progress) boundary = cursor.start;
      }
      before = block.end ?? before;
    }
    return { found: false, before: checkpointOf(before) };
  } finally {
    await file.close();
  }
}

const checkpointOf = ({ position, restart }: Checkpoint): Checkpoint => ({ position, restart });

/** The place just before the first UOW that committed at or after a time. The log's end if there is none. */
export async function seekTime(folder: LogFiles, timeMs: number): Promise<Checkpoint | undefined> {
  // A file with no UOW is judged by the nearest one before it that has some.
  const lastCommitMs = async (seal: LogFileEntry | undefined) => {
    while (seal && seal.lastCommitMs === undefined) seal = await folder.readSeal(seal.number - 1);
    return seal?.lastCommitMs ?? -Infinity;
  };
  const number = await firstFileNot(folder, async (seal) => (await lastCommitMs(seal)) < timeMs);
  if (!(await isReadable(folder, number))) return (await folder.readSeal(number - 1))?.end;
  return (
    await scanRecords(
      folder,
      number,
      ({ kind, bytes, start }) => kind === RecordKind.Begin && readTimeMs(bytes, start) >= timeMs,
    )
  ).before;
}

/** The place just before the UOW with this id. Ids can repeat over the years, so the newest file that has one counts. */
export async function seekUow(folder: LogFiles, id: string): Promise<Checkpoint | undefined> {
  for (const number of (await folder.list()).reverse()) {
    const { found, before } = await scanRecords(
      folder,
      number,
      (cursor) => cursor.kind === RecordKind.Begin && cursor.readUow().id === id,
    );
    if (found) return before;
  }
  return undefined;
}
