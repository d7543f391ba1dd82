// What comes through the console or the API may use neither a stored secret nor this host's files at will.
import { type Actor, authorize, hasRole } from '@/server/control/actor';
import { badConfig, type ConnectionDefinition, storedConnection } from '@/server/control/config/definitions';
import { type ConfigDocument, describePath, type Path, pathKey } from '@/server/control/config/document';
import { type SplitConfig, storedConfig } from '@/server/control/config/secret-values';
import { metadata } from '@/server/control/metadata';
import { hostOf, parseUrl } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';
import { connectionKind } from '@/server/schemas/connection-kind';
import { requireAllowed } from './folders';
import { pathsNamedBy, pathsWrittenBy } from './named-paths';

const PLACEHOLDER = /\$\{\w+\}|%24%7B\w+%7D|\$%7B\w+%7D/i;

/** The URL to connect to. The exported form of the connection `name`, unchanged, stands for its stored URL. */
export async function admitUrl(actor: Actor, url: string, name?: string): Promise<string> {
  authorize(actor, 'dba');
  return actor.local ? url : admit(actor, url.trim(), await findConnection(name));
}

async function findConnection(name?: string): Promise<ConnectionDefinition | undefined> {
  const row = name === undefined ? null : await (await metadata()).connection.findUnique({ where: { name } });
  return row ? storedConnection(row) : undefined;
}

async function admit(actor: Actor, url: string, stored: ConnectionDefinition | undefined): Promise<string> {
  if (url === stored?.template.trim()) return stored.url;
  const placeholder = PLACEHOLDER.exec(url)?.[0];
  if (placeholder) {
    throw new TailraceError(
      'bad-config',
      stored
        ? 'The URL has changed, and a stored secret is sent only to the URL that it was entered for.'
        : 'Only the command line reads environment variables.',
      `Enter the password or value itself in place of ${decodeURIComponent(placeholder)}.`,
    );
  }
  // So that a connection made at the command line can be given a new password.
  const known = stored && serverOf(stored.url) === serverOf(url) ? stored.url : undefined;
  if (!known && usesSocket(url) && !hasRole(actor, 'admin')) {
    throw new TailraceError(
      'forbidden',
      'Only an Admin may connect through a Unix socket, where a server may trust the account that Tailrace runs as.',
      'Use a host and a port.',
    );
  }
  const certificates = known ? pathsNamedBy(known).filter(({ list }) => list === 'certificates') : [];
  await requireAllowed(pathsNamedBy(url).filter((named) => !certificates.some(({ path }) => path === named.path)));
  return url;
}

/** Everything in a URL but its passwords. */
function serverOf(text: string): string {
  const url = parseUrl(text);
  url.password = '';
  for (const name of ['password', 'sslpassword']) url.searchParams.delete(name);
  return url.href;
}

function usesSocket(text: string): boolean {
  const url = parseUrl(text);
  return [hostOf(url), ...url.searchParams.getAll('host')].some((host) => host.startsWith('/'));
}

/** Puts the stored secrets back in place of their unchanged `${NAME}` forms, and refuses any other placeholder. */
export async function admitDocument(actor: Actor, document: ConfigDocument): Promise<ConfigDocument> {
  if (actor.local) return document;
  const values = structuredClone(document.values);
  const written = new Map<string, string>();
  const database = await metadata();

  for (const [name, connection] of entriesOf(valueAt(values, ['connections']))) {
    if (!isRecord(connection) || typeof connection.url !== 'string') continue;
    const [path, typed, stored] = [['connections', name, 'url'], connection.url.trim(), await findConnection(name)];
    connection.url = await admit(actor, typed, stored).catch((error: unknown) => {
      if (!(error instanceof TailraceError)) throw error;
      throw new TailraceError(error.code, `${describePath(path)}: ${error.message}`, error.fix);
    });
    if (connection.url !== typed) written.set(pathKey(path), typed);
  }

  for (const section of ['groups', 'extractions', 'publishers']) {
    for (const [name, config] of entriesOf(valueAt(values, [section]))) {
      const row = await (section === 'groups'
        ? database.group.findUnique({ where: { name } })
        : database.application.findUnique({ where: { name } }));
      const stored: SplitConfig = row ? storedConfig(row) : { template: {}, secrets: {} };
      restoreSecrets(config, stored, [section, name], written);
    }
  }

  for (const [name, extraction] of entriesOf(valueAt(values, ['extractions']))) {
    const target = String(valueAt(extraction, ['target']));
    const url = valueAt(values, ['connections', target, 'url']);
    await recheckConfinement(name, target, typeof url === 'string' ? url : undefined);
  }
  return { values, written };
}

function restoreSecrets(config: unknown, { template, secrets }: SplitConfig, root: Path, written: Map<string, string>) {
  const storedText = JSON.stringify(template);
  const visit = (holder: unknown, keys: string[]) => {
    for (const [key, value] of entriesOf(holder)) {
      const place = [...keys, key];
      visit(value, place);
      if (typeof value !== 'string') continue;
      const isSecret = Object.hasOwn(secrets, place.join('.'));
      if (isSecret && value === valueAt(template, place)) {
        (holder as Record<string, unknown>)[key] = secrets[place.join('.')];
        written.set(pathKey([...root, ...place]), value);
      } else if (PLACEHOLDER.test(value) && (isSecret || !storedText.includes(JSON.stringify(value)))) {
        throw badConfig(
          [...root, ...place],
          isSecret
            ? 'It has changed, and its stored secret is kept only while it stays as it is.'
            : 'Only the command line reads environment variables.',
          'Enter the password or value itself in place of ${…}.',
        );
      }
    }
  };
  visit(config, []);
}

/** An extraction's own folder may be a link, and one made since its connection was admitted may lead anywhere. */
export async function recheckConfinement(application: string, target: string, declaredUrl?: string): Promise<void> {
  const row = await (await metadata()).connection.findFirst({ where: { name: target, kind: 'file' } });
  const storedUrl = row && storedConnection(row).url;
  const url = declaredUrl ?? storedUrl;
  if (!url || connectionKind(url) !== 'file' || (url === storedUrl && !row!.confined)) return;
  await requireAllowed(pathsWrittenBy(application, url));
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function entriesOf(value: unknown): [string, unknown][] {
  return isRecord(value) ? Object.entries(value) : [];
}

function valueAt(value: unknown, keys: string[]): unknown {
  return keys.reduce((holder, key) => (isRecord(holder) ? holder[key] : undefined), value);
}
