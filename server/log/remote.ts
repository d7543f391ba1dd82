import { PeerClient } from '@/server/peers/client';
import type { Peers } from '@/server/peers/protocol';
import type { Handler } from '@/server/peers/server';
import { Archive } from './archive';
import { DistantBytes, openOnDisk } from './bytes';
import type { LogKey } from './encryption';
import { type Extent, type FileKind, filePath, type LogFiles, type LogPlace, type LogWatch } from './files';
import type { LogFolder } from './folder';
import { type LogFileEntry, missingFile } from './format';

/** So that a huge frame takes little of the serving Listener's memory. */
const MOST_BYTES_PER_CALL = 4 << 20;

/** A log in another host's folder. Frames travel as they are stored, so the reader checks and decrypts them. */
export class RemoteLog implements LogFiles {
  readonly captureId: string;
  readonly key?: LogKey;
  readonly #archive?: Archive;
  readonly #client: PeerClient;

  constructor({ captureId, key, archive }: LogPlace, peers: Peers) {
    this.captureId = captureId;
    this.key = key;
    this.#archive = archive && new Archive(archive, captureId);
    this.#client = new PeerClient(peers);
  }

  pathOf(number: number, kind: FileKind = 'log'): string {
    return `${this.#client.hostName}:${filePath(this.captureId, number, kind)}`;
  }

  list(kind: 'log' | 'seal' = 'log'): Promise<number[]> {
    return this.#call('list', [kind]);
  }

  oldest(): Promise<number | undefined> {
    return this.#call('oldest', []);
  }

  newest(files: 'closed' | 'open'): Promise<number> {
    return this.#call('newest', [files]);
  }

  readSeal(number: number): Promise<LogFileEntry | undefined> {
    return this.#call('seal', [number]);
  }

  extentOf(number: number): Promise<Extent> {
    return this.#call('extent', [number]);
  }

  async open(number: number): Promise<DistantBytes> {
    let onDisk = true;
    return new DistantBytes(async (position, length) => {
      const bytes = onDisk && (await this.#read(number, position, length));
      if (bytes) return bytes;
      onDisk = false;
      if (!this.#archive) throw missingFile(this.pathOf(number));
      return this.#archive.readLog(number, position, length);
    });
  }

  watch(signal: AbortSignal): LogWatch {
    return {
      next: (number, known) =>
        this.#call<Extent>('next', [number, known], signal).catch((error) => {
          if (!signal.aborted) throw error;
          return known;
        }),
      close: () => undefined,
    };
  }

  async #read(number: number, position: number, length: number): Promise<Buffer | undefined> {
    const parts: Buffer[] = [];
    for (let at = 0; at < length; at += MOST_BYTES_PER_CALL) {
      const part = await this.#call<Buffer | undefined>('read', [number, position + at, length - at]);
      if (!part) return undefined;
      if (parts.push(part) && part.length < MOST_BYTES_PER_CALL) break;
    }
    return parts.length === 1 ? parts[0] : Buffer.concat(parts);
  }

  #call<Value>(name: keyof ReturnType<typeof logHandlers>, args: unknown[], signal?: AbortSignal): Promise<Value> {
    return this.#client.call(name, [this.captureId, ...args], signal);
  }
}

/** The other end of a `RemoteLog`. It needs neither the log's key nor the metadata. */
export function logHandlers(folderOf: (captureId: string) => LogFolder) {
  return {
    list: ([id, kind]: [string, 'log' | 'seal']) => folderOf(id).list(kind),
    oldest: ([id]: [string]) => folderOf(id).oldest(),
    newest: ([id, files]: [string, 'closed' | 'open']) => folderOf(id).newest(files),
    seal: ([id, number]: [string, number]) => folderOf(id).readSeal(number),
    extent: ([id, number]: [string, number]) => folderOf(id).extentOf(number),
    next([id, number, known]: [string, number, Extent], hungUp: AbortSignal) {
      const watch = folderOf(id).watch(hungUp);
      return watch.next(number, known).finally(() => watch.close());
    },
    async read([id, number, position, length]: [string, number, number, number]) {
      const file = await openOnDisk(folderOf(id).pathOf(number));
      try {
        return await file?.read(position, Math.min(length, MOST_BYTES_PER_CALL), 0);
      } finally {
        await file?.close();
      }
    },
  } satisfies Record<string, Handler>;
}
