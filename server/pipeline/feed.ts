import type { ChangeStream } from '@/server/changes/change-stream';
import type { Checkpoint, Position } from '@/server/changes/token';
import { openLog } from '@/server/log/open';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { logStart } from '@/server/log/seek';
import type { Source } from '@/server/sources/source';
import type { Meter } from './meter';
import type { ExtractSpec } from './specs';

/** Where an extraction reads: the source itself in real-time mode, and else the log files. */
export interface Feed {
  /** The oldest place from which a table with no restart token can start. */
  earliest(stored: Checkpoint | undefined): Promise<Checkpoint | undefined>;
  open(from: Checkpoint, signal: AbortSignal): ChangeStream;
  /** Reading ends at the first boundary at or after this, if the stream does not end by itself. */
  until?: Position;
}

export function openFeed(spec: ExtractSpec, source: Source, meter: Meter): Promise<Feed> {
  return spec.target.mode === 'real-time' ? sourceFeed(spec, source, meter) : logFeed(spec, meter);
}

async function sourceFeed(spec: ExtractSpec, source: Source, meter: Meter): Promise<Feed> {
  return {
    until: spec.untilEnd ? await source.currentPosition() : undefined,
    // The source has been told that it may discard what came before.
    earliest: async (stored) => stored,
    open: (from, signal) =>
      source.stream({
        readerId: spec.target.applicationId,
        from,
        tables: spec.tables.map(({ shape: { schema, name, tableId }, columns, since }) => ({
          schema,
          name,
          tableId,
          columns,
          since: since.position,
        })),
        signal,
        onHealth: (health) => meter.set({ state: 'running', source: health }),
      }),
  };
}

async function logFeed(spec: ExtractSpec, meter: Meter): Promise<Feed> {
  const folder = await openLog(spec.log);
  const batch = spec.target.mode === 'batch';
  const until = batch || spec.untilEnd ? await findLogEnd(folder, batch ? 'closed' : 'open') : undefined;
  return {
    earliest: () => logStart(folder),
    open(from, signal) {
      meter.set({ state: 'running' });
      return new LogReader(folder, { after: from.position, until, signal });
    },
  };
}
