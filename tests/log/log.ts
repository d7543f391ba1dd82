import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createScratch } from '@/demo/servers/scratch';
import type { Block } from '@/server/changes/block';
import type { LogFiles } from '@/server/log/files';
import { LogFolder } from '@/server/log/folder';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { type FileEncoding, type FileSwitch, LogWriter } from '@/server/log/writer';
import { checkpointAt, type Decoded, decodeStream, insert, shapeOf, TestStream } from '@/tests/support/blocks';

export const orders = shapeOf('orders', { id: 'integer', note: 'text' });

export async function newFolder(captureId = 'shop'): Promise<LogFolder> {
  const scratch = await createScratch('log');
  onTestFinished(() => scratch.remove());
  return new LogFolder(join(scratch.path, 'log'), captureId);
}

/** The folder as a crash at this moment would leave it. */
export async function copyOf(folder: LogFolder): Promise<LogFolder> {
  const copy = await newFolder(folder.captureId);
  await cp(folder.path, copy.path, { recursive: true });
  return copy;
}

export async function openWriter(folder: LogFolder, fileSwitch: Partial<FileSwitch> = {}, encoding: FileEncoding = {}) {
  const events = { onDurable: vi.fn(), onSealed: vi.fn(), onShape: vi.fn(), onFailure: vi.fn() };
  const writer = await LogWriter.open(folder, {
    origin: checkpointAt(0),
    fileSwitch: { bytes: Infinity, seconds: Infinity, ...fileSwitch },
    ...encoding,
    ...events,
  });
  onTestFinished(() => writer.close().catch(() => {}));
  const stream = new TestStream(parseInt(writer.end.position, 16));
  async function write(blocks: Block[]) {
    for (const block of blocks) await writer.append(block);
    await writer.flush();
  }
  /** Each UOW is a frame of its own, with one row whose id is the UOW's number. */
  async function writeUows(count: number) {
    while (count-- > 0) await write(stream.uow(insert(orders, { id: stream.last + 1, note: 'n' })).take());
  }
  return { writer, stream, write, writeUows, ...events };
}

/** Reads as far as the log goes now. */
export async function readLog(folder: LogFiles, after?: number, files: 'open' | 'closed' = 'open'): Promise<Decoded> {
  const until = await findLogEnd(folder, files);
  const position = after === undefined ? undefined : checkpointAt(after).position;
  return decodeStream(new LogReader(folder, { after: position, until, signal: new AbortController().signal }));
}

export const numbersOf = ({ uows }: Decoded) => uows.map(({ id }) => Number(id));
export const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, at) => first + at);
