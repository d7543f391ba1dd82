import { TailraceError } from '@/server/errors';
import { EventReader, type FileOffset, type RawEvents } from './events';

/** A binlog that can be read a second time, beside the first. */
export interface Binlog {
  /** Oldest first. */
  files(): Promise<string[]>;
  /** It may start earlier in the file than it was asked to. */
  open(from: FileOffset): Promise<RawEvents>;
}

/** Opens the binlog so that the next event is the one at `from`. The caller closes its `raw`. */
export async function openAt(binlog: Binlog, from: FileOffset): Promise<EventReader> {
  const events = new EventReader(await binlog.open(from));
  try {
    while (events.fileCreated === 0 || events.offset < from.offset) {
      if (!events.next() && !(await events.fill())) throw changedMeanwhile(from);
    }
    return events;
  } catch (error) {
    await events.raw.close();
    throw error;
  }
}

/** As when a failover comes between two readings. Starting again sorts it out. */
export function changedMeanwhile({ file, offset }: FileOffset): TailraceError {
  return new TailraceError('busy', `The transaction at offset ${offset} of ${file} differed when it was read again.`);
}
