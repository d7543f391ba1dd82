import type { ChangeStream } from '@/server/changes/change-stream';
import { LogFolder } from '@/server/log/folder';
import { LogWriter } from '@/server/log/writer';
import { usingSource } from '@/server/sources';
import { Halt } from './halt';
import type { Meter } from './meter';
import type { Reporter } from './reports';
import type { CaptureSpec } from './specs';

const OPEN_FILE_REPORT_MS = 1000;

/** The Logger: copies a source's committed changes into log files, and confirms only what is fsynced. */
export async function capture(spec: CaptureSpec, report: Reporter, meter: Meter, stop: AbortSignal): Promise<void> {
  const halt = new Halt(stop);
  let stream: ChangeStream | undefined;
  let counted = 0;
  const writer = await LogWriter.open(LogFolder.at(spec.log), {
    ...spec.encoding,
    origin: spec.origin,
    afterEpoch: spec.log.afterEpoch,
    fileSwitch: spec.fileSwitch,
    onDurable(boundary, changes) {
      stream?.confirm(boundary);
      meter.durable(boundary.position);
      meter.addRows(changes - counted);
      counted = changes;
    },
    onSealed: (entry) => report({ type: 'log-file', entry }),
    onShape: (shape, position) => report({ type: 'shape', shape, position }),
    onFailure: halt.fail,
  });
  report({ type: 'log-opened', end: writer.end });
  meter.durable(writer.end.position);
  const timer = reportOpenFile(writer, report);

  try {
    await usingSource(spec.source, async (source) => {
      const until = spec.untilEnd ? await source.currentPosition() : undefined;
      const reached = (position: string) => until !== undefined && position >= until;
      if (reached(writer.end.position)) return;
      stream = source.stream({
        readerId: spec.source.captureId,
        from: writer.end,
        tables: spec.tables,
        signal: halt.signal,
        onHealth(health) {
          stream?.confirm(writer.end);
          meter.set({ state: 'running', source: health });
        },
      });
      for await (const block of stream) {
        if (block.end) meter.read(block.end.position, block.end.timeMs);
        await writer.append(block);
        // The flush comes first, so that the source still hears of it.
        if (block.end && reached(block.end.position)) return await writer.flush();
      }
    });
  } finally {
    clearInterval(timer);
    await writer.close();
  }
}

function reportOpenFile(writer: LogWriter, report: Reporter): NodeJS.Timeout {
  let reportedEnd = writer.end;
  return setInterval(() => {
    const entry = writer.end !== reportedEnd && writer.openEntry;
    reportedEnd = writer.end;
    if (entry) report({ type: 'log-file', entry });
  }, OPEN_FILE_REPORT_MS);
}
