import { type Block, BLOCK_BYTES, readBoundary } from '@/server/changes/block';
import type { LogBytes, LogFiles } from './files';
import {
  checkPreamble,
  damaged,
  type FileHeader,
  FRAME_HEADER_BYTES,
  frameIsIntact,
  NO_BOUNDARY,
  PREAMBLE_BYTES,
} from './format';
import { type PayloadCodec, payloadCodec } from './payload-codec';

/** Small frames, from a quiet stream, are read this many bytes at a time and joined. */
const WINDOW_BYTES = 512 << 10;
const HEADER_WINDOW_BYTES = 4096;
const MAX_HEADER_BYTES = 16 << 20;

interface Frame {
  bytes: Buffer;
  boundary: number;
}

/** Reads one log file's blocks in order, checking each frame. */
export class LogFileReader {
  header!: FileHeader;
  /** Just past the last frame returned. */
  offset = PREAMBLE_BYTES;
  #ordinal = 0;
  #codec?: PayloadCodec;
  /** The next frame's size, if the last read reached its header. */
  #nextFrameBytes = 0;

  private constructor(
    readonly folder: LogFiles,
    readonly path: string,
    readonly file: LogBytes,
  ) {}

  static async open(folder: LogFiles, number: number): Promise<LogFileReader> {
    const path = folder.pathOf(number);
    const file = await folder.open(number);
    const reader = new LogFileReader(folder, path, file);
    try {
      checkPreamble(await file.read(0, PREAMBLE_BYTES, PREAMBLE_BYTES + HEADER_WINDOW_BYTES), path);
      const [frame] = await reader.#readFrames(MAX_HEADER_BYTES, HEADER_WINDOW_BYTES, 0);
      if (!frame) throw damaged(path, 'its header fails its checksum');
      reader.header = JSON.parse(frame.bytes.toString()) as FileHeader;
      if (reader.header.captureId !== folder.captureId || reader.header.number !== number) {
        throw damaged(path, 'it is a copy of another log file');
      }
      return reader;
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** The next block that ends at or before `limit`. Undefined if there is none, or if its frame is not intact. */
  async read(limit: number): Promise<Block | undefined> {
    this.#codec ??= await payloadCodec(this.folder, this.header);
    const frames = await this.#readFrames(limit, WINDOW_BYTES, limit);
    const last = frames.at(-1);
    if (!last) return undefined;
    const bytes = frames.length === 1 ? last.bytes : Buffer.concat(frames.map((frame) => frame.bytes));
    if (last.boundary === NO_BOUNDARY) return { bytes };
    return { bytes, end: readBoundary(bytes, bytes.length - last.bytes.length + last.boundary) };
  }

  close(): Promise<void> {
    return this.file.close();
  }

  /** One frame, or several that each end at a boundary. */
  async #readFrames(limit: number, windowBytes: number, wantedUpTo: number): Promise<Frame[]> {
    const left = limit - this.offset;
    const windowFor = (frameBytes: number) =>
      this.file.read(this.offset, Math.min(left, Math.max(windowBytes, frameBytes + FRAME_HEADER_BYTES)), wantedUpTo);
    if (left < FRAME_HEADER_BYTES) return [];
    let window = await windowFor(this.#nextFrameBytes <= left ? this.#nextFrameBytes : 0);
    const firstBytes = frameBytesAt(window, 0);
    if (firstBytes > window.length && firstBytes <= left) window = await windowFor(firstBytes);

    const frames: Frame[] = [];
    let [at, decodedBytes] = [0, 0];
    for (let size = firstBytes; size > 0 && at + size <= window.length; size = frameBytesAt(window, at)) {
      const frame = window.subarray(at, at + size);
      const boundary = frame.readUInt32BE(12);
      const joinable = boundary !== NO_BOUNDARY && frames[0]?.boundary !== NO_BOUNDARY && decodedBytes < BLOCK_BYTES;
      if ((frames.length > 0 && !joinable) || !frameIsIntact(frame, this.#ordinal)) break;
      const payload = frame.subarray(FRAME_HEADER_BYTES);
      const bytes = this.#codec?.decode(payload, this.#ordinal, boundary) ?? payload;
      frames.push({ bytes, boundary });
      decodedBytes += bytes.length;
      this.#ordinal++;
      at += size;
    }
    this.offset += at;
    this.#nextFrameBytes = frameBytesAt(window, at);
    return frames;
  }
}

function frameBytesAt(window: Buffer, at: number): number {
  return at + FRAME_HEADER_BYTES <= window.length ? FRAME_HEADER_BYTES + window.readUInt32BE(at + 4) : 0;
}

export async function readFileHeader(folder: LogFiles, number: number): Promise<FileHeader> {
  const reader = await LogFileReader.open(folder, number);
  await reader.close();
  return reader.header;
}
