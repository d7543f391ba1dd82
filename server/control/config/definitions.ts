import type { Application, Connection, Group } from '@/server/control/metadata';
import { metadata } from '@/server/control/metadata';
import { openSecret } from '@/server/control/secrets';
import { parseUrl } from '@/server/databases/url';
import { messageOf, TailraceError } from '@/server/errors';
import {
  type ApplicationConfig,
  applicationConfig,
  type ApplicationKind,
  applicationKindFor,
  applicationSecretPaths,
  configFile,
  type GroupConfig,
  groupConfig,
  groupSecretPaths,
  SECTIONS,
} from '@/server/schemas/config';
import { type ConnectionKind, connectionKind } from '@/server/schemas/connection-kind';
import { type ConfigDocument, describePath, parseConfig, type Path } from './document';
import { joinSecrets, type SplitConfig, splitSecrets, storedConfig, templateOf } from './secret-values';

export interface ConnectionDefinition extends Pick<Connection, 'name' | 'template' | 'address'> {
  kind: ConnectionKind;
  url: string;
}

export interface GroupDefinition extends SplitConfig {
  name: string;
  config: GroupConfig;
}

export interface ApplicationDefinition extends SplitConfig {
  name: string;
  kind: ApplicationKind;
  config: ApplicationConfig;
}

/** Everything that a config can define, with its secrets in the clear. */
export interface Definitions {
  connections: Map<string, ConnectionDefinition>;
  groups: Map<string, GroupDefinition>;
  applications: Map<string, ApplicationDefinition>;
}

export const byName = <Item extends { name: string }>(items: Item[]) => new Map(items.map((item) => [item.name, item]));

export function storedConnection({ name, kind, template, address, sealedUrl }: Connection): ConnectionDefinition {
  return { name, kind: kind as ConnectionKind, template, address, url: openSecret(sealedUrl) };
}

export function storedGroup(group: Group): GroupDefinition {
  const split = storedConfig(group);
  return { ...split, name: group.name, config: groupConfig.parse(joinSecrets(split)) };
}

export function storedApplication(application: Application & { target: Connection }): ApplicationDefinition {
  const split = storedConfig(application);
  const config = applicationConfig(application.target.kind as ConnectionKind).parse(joinSecrets(split));
  return { ...split, name: application.name, kind: application.kind as ApplicationKind, config };
}

export async function readStoredDefinitions(): Promise<Definitions> {
  const database = await metadata();
  return {
    connections: byName((await database.connection.findMany()).map(storedConnection)),
    groups: byName((await database.group.findMany()).map(storedGroup)),
    applications: byName((await database.application.findMany({ include: { target: true } })).map(storedApplication)),
  };
}

/** Checks a document's keys and references. It may refer to what is in `kept` without defining it again. */
export function declaredDefinitions(document: ConfigDocument, kept: Definitions | undefined): Definitions {
  if (document.values == null)
    throw new TailraceError('bad-config', 'The config is empty.', 'README.md has one to start from.');
  const file = parseConfig(configFile, document.values, []);
  const input = document.values as Record<string, Record<string, object>>;

  const connections = byName(
    Object.entries(file.connections).map(([name, { url }]) => declareConnection(document, name, url)),
  );
  const connection = (name: string, path: Path) => lookUp('connection', name, path, connections, kept?.connections);
  const groups = byName(
    Object.entries(file.groups).map(([name, config]): GroupDefinition => {
      connection(config.connection, ['groups', name, 'connection']);
      return { name, config, ...splitSecrets(document, ['groups', name], input.groups![name]!, groupSecretPaths) };
    }),
  );

  const applications: Definitions['applications'] = new Map();
  for (const kind of ['extraction', 'publisher'] as const) {
    for (const [name, written] of Object.entries(file[SECTIONS[kind]])) {
      const path = [SECTIONS[kind], name];
      const target = connection(written.target, [...path, 'target']);
      if (applications.has(name)) throw badConfig(path, 'An extraction has the same name.', 'Rename one of them.');
      if (applicationKindFor(target.kind) !== kind) {
        throw badConfig(
          path,
          `Its target is a ${target.kind} connection.`,
          `Move it under ${SECTIONS[applicationKindFor(target.kind)]}.`,
        );
      }
      const config = parseConfig(applicationConfig(target.kind), written, path);
      lookUp('group', config.group, [...path, 'group'], groups, kept?.groups);
      applications.set(name, {
        name,
        kind,
        config,
        ...splitSecrets(document, path, input[SECTIONS[kind]]![name]!, applicationSecretPaths),
      });
    }
  }
  return { connections, groups, applications };
}

function declareConnection(document: ConfigDocument, name: string, url: string): ConnectionDefinition {
  const path = ['connections', name, 'url'];
  try {
    const { protocol, host, pathname } = parseUrl(url);
    return {
      name,
      kind: connectionKind(url)!,
      url,
      template: templateOf(document, path, url),
      address: `${protocol}//${host}${pathname}`,
    };
  } catch (error) {
    throw badConfig(path, messageOf(error), (error as TailraceError).fix);
  }
}

function lookUp<Item>(
  what: string,
  name: string,
  path: Path,
  declared: Map<string, Item>,
  kept?: Map<string, Item>,
): Item {
  const found = declared.get(name) ?? kept?.get(name);
  if (found) return found;
  const known = [...new Set([...declared.keys(), ...(kept?.keys() ?? [])])];
  throw badConfig(
    path,
    `There is no ${what} ${name}.`,
    `Define it under ${what}s${known.length > 0 ? `, or use one of ${known.join(', ')}` : ''}.`,
  );
}

export function badConfig(path: Path, message: string, fix?: string): TailraceError {
  return new TailraceError('bad-config', `${describePath(path)}: ${message}`, fix);
}
