import { createHash } from 'node:crypto';
import { type SequenceToken, tokenThrough } from '@/server/changes/token';
import type { ApplicationState, TargetSpec } from '@/server/targets/target';
import { manifestPath } from './location';

export interface Counts {
  loaded: number;
  inserts: number;
  updates: number;
  deletes: number;
  truncates: number;
}

export interface FileEntry {
  /** Relative to the application's folder. */
  path: string;
  table: string;
  bytes: number;
  sha256: string;
  rows: number;
  counts: Counts;
  firstToken: SequenceToken;
  lastToken: SequenceToken;
  firstCommitTime: string;
  lastCommitTime: string;
}

/** What the next manifest says of the one before it. */
export interface ManifestLink {
  number: number;
  path: string;
  sha256: string;
  throughToken: SequenceToken;
}

/** docs/files.md describes each field. */
export function writeManifest(
  { application, group }: TargetSpec,
  number: number,
  previous: ManifestLink | undefined,
  files: FileEntry[],
  { checkpoint }: ApplicationState,
): { bytes: Buffer; link: ManifestLink } {
  const throughToken = tokenThrough(checkpoint.position);
  const times = files.flatMap((file) => [file.firstCommitTime, file.lastCommitTime]).sort();
  const manifest = {
    application,
    group,
    number,
    previous: previous ? { path: previous.path, sha256: previous.sha256 } : null,
    writtenAt: new Date().toISOString(),
    afterToken: previous?.throughToken ?? null,
    throughToken,
    firstCommitTime: times[0] ?? null,
    lastCommitTime: times.at(-1) ?? null,
    rows: files.reduce((sum, { rows }) => sum + rows, 0),
    files,
  };
  const bytes = Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
  const sha256 = createHash('sha256').update(bytes).digest('hex');
  return { bytes, link: { number, path: manifestPath(number), sha256, throughToken } };
}
