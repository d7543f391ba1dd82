import type { TableShape } from '@/server/changes/table';
import type { Checkpoint, Position, RestartTokens } from '@/server/changes/token';
import type { LogPlace } from '@/server/log/folder';
import type { FileEncoding, FileSwitch } from '@/server/log/writer';
import type { TableMapping } from '@/server/mapping/extraction-map';
import type { RunSettings } from '@/server/schemas/run-settings';
import type { CapturedTable, SourceSpec } from '@/server/sources/source';
import type { ConfiguredTarget } from '@/server/targets';

/* All that a worker needs, as plain data. A spec holds secrets, so it travels only from parent to child process. */

export interface CaptureSpec {
  source: SourceSpec;
  log: LogPlace;
  /** Where an empty log starts. */
  origin: Checkpoint;
  tables: CapturedTable[];
  fileSwitch: FileSwitch;
  encoding: FileEncoding;
  untilEnd: boolean;
}

/** A person's order for one table, carried out once: to move its tokens or, without any, to load it again. */
export interface Directive {
  /** Rises with each of the application's orders. */
  number: number;
  moveTo?: RestartTokens;
  /** No person asked for this load, so it replaces only rows that the application wrote. */
  backfill?: boolean;
}

export interface ExtractedTable extends TableMapping {
  registrationId: string;
  /** The registration's latest version, before mapping. */
  shape: TableShape;
  /** The application's feed holds every change to the table after this checkpoint. */
  since: Checkpoint;
  directive?: Directive;
  /** Whether a change of shape that outdates its rows may have it loaded again, unasked. */
  reloads?: boolean;
  /** Its shape as the source's catalogue last showed it. */
  seen?: { shape: TableShape; position: Position };
}

export interface ExtractSpec {
  source: SourceSpec;
  log: LogPlace;
  target: ConfiguredTarget;
  tables: ExtractedTable[];
  initialLoad: boolean;
  /** With `eventTable` as a qualified name. */
  settings: RunSettings;
  untilEnd: boolean;
}
