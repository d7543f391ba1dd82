import { join } from 'node:path';
import type { Peers } from '@/server/peers/protocol';
import type { ArchiveConfig } from '@/server/schemas/log-settings';
import type { LogKey } from './encryption';
import type { LogFileEntry } from './format';

export const NUMBER_DIGITS = 10;

export type FileKind = 'log' | 'seal' | 'mark' | 'epoch' | 'switch' | 'archived';

/** A group's log as plain data, for a worker's spec. */
export interface LogPlace {
  path: string;
  captureId: string;
  key?: LogKey;
  archive?: ArchiveConfig;
  /** For a reader: the hosts to read from, if the files are not on this one. */
  peers?: Peers;
  /** For a Logger: the newest epoch that it may overtake. */
  afterEpoch?: number;
}

/** How much of one log file readers may see. */
export interface Extent {
  /** It is on disk or in the archive. */
  present: boolean;
  /** Fsynced, and ending at a boundary. */
  bytes: number;
  sealed: boolean;
  /** The next file is there too, so this one should be sealed. */
  followed: boolean;
}

export interface LogBytes {
  /** Gives less only at the file's end. What lies before `limit` will be wanted too, and may be fetched ahead. */
  read(position: number, length: number, limit: number): Promise<Buffer>;
  close(): Promise<void>;
}

export interface LogWatch {
  /** Waits until the file's extent is no longer `known`, or the watch is aborted. */
  next(number: number, known: Extent): Promise<Extent>;
  close(): void;
}

type Soon<Value> = Value | Promise<Value>;

/** What readers need of a group's log, which is in a folder of this host or of another. */
export interface LogFiles {
  readonly captureId: string;
  readonly key?: LogKey;
  /** For messages. */
  pathOf(number: number, kind?: FileKind): string;
  /** Ascending. Log files include those that only the archive has. */
  list(kind?: 'log' | 'seal'): Promise<number[]>;
  oldest(): Promise<number | undefined>;
  /** 0 if there is none. */
  newest(files: 'closed' | 'open'): Promise<number>;
  readSeal(number: number): Soon<LogFileEntry | undefined>;
  extentOf(number: number): Soon<Extent>;
  open(number: number): Promise<LogBytes>;
  watch(signal: AbortSignal): LogWatch;
}

export const fileName = (number: number, kind: FileKind) => `${String(number).padStart(NUMBER_DIGITS, '0')}.${kind}`;

export const filePath = (folder: string, number: number, kind: FileKind) => join(folder, fileName(number, kind));

/** The numbers of the files of these kinds, ascending. */
export function numbersIn(names: string[], ...kinds: FileKind[]): number[] {
  const pattern = new RegExp(`^\\d{${NUMBER_DIGITS}}\\.(${kinds.join('|')})$`);
  const numbers = names.filter((name) => pattern.test(name)).map((name) => parseInt(name));
  return [...new Set(numbers)].sort((a, b) => a - b);
}

export function sameExtent(a: Extent, b: Extent): boolean {
  return a.bytes === b.bytes && a.sealed === b.sealed && a.present === b.present && a.followed === b.followed;
}
