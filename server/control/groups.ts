import { join } from 'node:path';
import { TailraceError } from '@/server/errors';
import { LogFolder } from '@/server/log/folder';
import type { GroupConfig } from '@/server/schemas/config';
import type { SourceSpec } from '@/server/sources/source';
import { storedConnection, storedGroup } from './config/definitions';
import { homeFolder } from './home';
import { type Group, metadata } from './metadata';

export interface OpenedGroup {
  row: Group;
  config: GroupConfig;
  source: SourceSpec;
  folder: LogFolder;
}

export function logFolderOf(captureId: string): LogFolder {
  return new LogFolder(join(homeFolder(), 'logs', captureId), captureId);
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
    folder: logFolderOf(row.captureId),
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
