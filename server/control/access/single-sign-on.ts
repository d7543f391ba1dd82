import { type Actor, authorize } from '@/server/control/actor';
import { metadata } from '@/server/control/metadata';
import { openSecret, sealSecret } from '@/server/control/secrets';
import { messageOf, TailraceError } from '@/server/errors';
import type { SingleSignOnInput } from '@/server/schemas/access';
import { readSetting, writeSetting } from './settings';

const SETTING = 'single sign-on';
const DISCOVERY_TIMEOUT_MS = 10_000;

/** Safe to show. */
export type SingleSignOn = Omit<SingleSignOnInput, 'clientSecret'>;
type Stored = SingleSignOn & { sealedSecret: string };

function withoutSecret({ sealedSecret: _secret, ...settings }: Stored): SingleSignOn {
  return settings;
}

export async function showSingleSignOn(actor: Actor): Promise<SingleSignOn | null> {
  authorize(actor, 'admin');
  const stored = await readSetting<Stored>(SETTING);
  return stored ? withoutSecret(stored) : null;
}

export async function offersSingleSignOn(): Promise<boolean> {
  return (await readSetting(SETTING)) !== undefined;
}

/** For the login itself. */
export async function readProvider(): Promise<(SingleSignOn & { clientSecret: string }) | undefined> {
  const stored = await readSetting<Stored>(SETTING);
  return stored && { ...withoutSecret(stored), clientSecret: openSecret(stored.sealedSecret) };
}

export function mapsGroups({ groups }: SingleSignOn): boolean {
  return Object.values(groups).some((names) => names.length > 0);
}

export async function providerSetsRoles(): Promise<boolean> {
  const stored = await readSetting<Stored>(SETTING);
  return stored !== undefined && mapsGroups(stored);
}

export async function setSingleSignOn(actor: Actor, { clientSecret, ...wanted }: SingleSignOnInput): Promise<void> {
  authorize(actor, 'admin');
  const stored = await readSetting<Stored>(SETTING);
  const after = { ...wanted, issuer: checkedIssuer(wanted.issuer) };
  const sameClient = stored?.issuer === after.issuer && stored.clientId === after.clientId;
  const sealedSecret = clientSecret ? sealSecret(clientSecret) : sameClient && stored.sealedSecret;
  if (!sealedSecret) throw refuse('A new issuer or client needs its secret.', 'Enter the client secret.');
  if (!mapsGroups(after) && !after.defaultRole) {
    throw refuse('With these settings, nobody would get a role.', 'Name a group for a role, or choose a default role.');
  }
  await checkDiscovery(after.issuer);
  await writeSetting(actor, SETTING, { ...after, sealedSecret }, { before: stored && withoutSecret(stored), after });
  await endSessions(actor);
}

export async function removeSingleSignOn(actor: Actor): Promise<void> {
  const before = await showSingleSignOn(actor);
  if (!before) return;
  await writeSetting(actor, SETTING, undefined, { before });
  await endSessions(actor);
}

/** Their roles came from the old settings. The Admin who is at work keeps the chance to correct a mistake. */
async function endSessions(actor: Actor): Promise<void> {
  const user = { subject: { not: null }, name: { not: actor.name } };
  await (await metadata()).session.deleteMany({ where: { user } });
}

export function discoveryUrl(issuer: string): string {
  return `${issuer}/.well-known/openid-configuration`;
}

function checkedIssuer(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url?.hostname ?? '');
  if (!url || !(url.protocol === 'https:' || (url.protocol === 'http:' && isLocal)) || url.username || url.search) {
    throw refuse('The issuer is not a plain https address.', 'Write it as https://login.example.com/realms/staff.');
  }
  return (url.origin + url.pathname).replace(/(\/\.well-known\/openid-configuration)?\/*$/, '');
}

async function checkDiscovery(issuer: string): Promise<void> {
  const url = discoveryUrl(issuer);
  const fix = "Copy the issuer from the provider's OpenID configuration.";
  const response = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) }).catch(
    (error: Error) => {
      const message = `Cannot read ${url}: ${messageOf(error.cause ?? error)}`;
      throw new TailraceError('connection-failed', message, `${fix} Give a private CA in NODE_EXTRA_CA_CERTS.`);
    },
  );
  const found = (await response.json().catch(() => null)) as { issuer?: unknown } | null;
  if (!response.ok || typeof found?.issuer !== 'string') throw refuse(`${url} is no OpenID configuration.`, fix);
  if (found.issuer.replace(/\/+$/, '') !== issuer) {
    throw refuse(`The provider calls itself ${found.issuer.slice(0, 200)}.`, fix);
  }
}

function refuse(message: string, fix: string): TailraceError {
  return new TailraceError('bad-config', message, fix);
}
