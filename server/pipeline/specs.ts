import type { TableShape } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import type { FileSwitch } from '@/server/log/writer';
import type { TableMapping } from '@/server/mapping/extraction-map';
import type { CapturedTable, SourceSpec } from '@/server/sources/source';
import type { ConfiguredTarget } from '@/server/targets';

/* All that a worker needs, as plain data. A spec holds secrets, so it travels only from parent to child process. */

export interface CaptureSpec {
  source: SourceSpec;
  logPath: string;
  /** Where an empty log starts. */
  origin: Checkpoint;
  tables: CapturedTable[];
  fileSwitch: FileSwitch;
  untilEnd: boolean;
}

export interface ExtractedTable extends TableMapping {
  registrationId: string;
  /** The registration's latest version, before mapping. */
  shape: TableShape;
  /** The application's feed holds every change to the table after this checkpoint. */
  since: Checkpoint;
  /** How many reloads have been asked for. */
  reloads: number;
}

export interface ExtractSpec {
  source: SourceSpec;
  logPath: string;
  target: ConfiguredTarget;
  tables: ExtractedTable[];
  initialLoad: boolean;
  untilEnd: boolean;
}
