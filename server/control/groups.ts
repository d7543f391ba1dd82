import { join } from 'node:path';
import { TailraceError } from '@/server/errors';
import type { LogKey } from '@/server/log/encryption';
import { LogFolder } from '@/server/log/folder';
import type { GroupConfig } from '@/server/schemas/config';
import type { ArchiveConfig } from '@/server/schemas/log-settings';
import type { SourceSpec } from '@/server/sources/source';
import { storedConnection, storedGroup } from './config/definitions';
import { logRoot } from './hosts/this-host';
import { type Group, metadata } from './metadata';
import { openSecret, sealSecret } from './secrets';

export interface OpenedGroup {
  row: Group;
  config: GroupConfig;
  source: SourceSpec;
  /** On this host, which may not be the one that has the files. `logOf` reads them from any. */
  folder: LogFolder;
}

export interface StoredLogKey {
  key: LogKey;
  /** What the copy of the key in the log's folder is locked with. */
  password: string;
}

export function storedLogKey({ sealedLogKey }: Pick<Group, 'sealedLogKey'>): StoredLogKey | undefined {
  return sealedLogKey ? (JSON.parse(openSecret(sealedLogKey)) as StoredLogKey) : undefined;
}

export function sealLogKey(stored: StoredLogKey): string {
  return sealSecret(JSON.stringify(stored));
}

export function logFolderOf(captureId: string, key?: LogKey, archive?: ArchiveConfig): LogFolder {
  // It may come from another host.
  if (!/^\w+$/.test(captureId)) throw new TailraceError('bad-config', `${captureId} is not the id of a log.`);
  return new LogFolder(join(logRoot(), captureId), captureId, key, archive);
}

export function sourceSpecOf({ images, publication }: GroupConfig, url: string, captureId: string): SourceSpec {
  return { url, captureId, images, publication };
}

/** A stored group, with its secrets. */
export async function requireGroup(name: string): Promise<OpenedGroup> {
  const { group } = await metadata();
  const row = await group.findUnique({ where: { name }, include: { connection: true } });
  if (!row) throw notFound('group', name, await group.findMany({ select: { name: true } }));
  const { config } = storedGroup(row);
  return {
    row,
    config,
    source: sourceSpecOf(config, storedConnection(row.connection).url, row.captureId),
    folder: logFolderOf(row.captureId, storedLogKey(row)?.key, config.archive),
  };
}

const SHOWN_NAMES = 20;

export function notFound(what: string, name: string, known: { name: string }[]): TailraceError {
  const names = known.slice(0, SHOWN_NAMES).map((other) => other.name);
  const fix =
    names.length > 0
      ? `Use one of ${names.join(', ')}.`
      : 'Define it with `tailrace apply -f FILE`, under the same TAILRACE_HOME.';
  return new TailraceError('not-found', `There is no ${what} ${name}.`, fix);
}
