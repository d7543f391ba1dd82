import { randomUUID } from 'node:crypto';
import { type Actor, authorize, hasRole, isRole, type Role } from '@/server/control/actor';
import { auditEntry } from '@/server/control/audit';
import { type ApiToken, metadata } from '@/server/control/metadata';
import { type Page, PAGE_SIZE, placePage } from '@/server/control/views/paging';
import { TailraceError } from '@/server/errors';
import { digestOf, newCredential } from './credentials';

/** Lets secret scanners recognise a token. */
const PREFIX = 'tailrace_';
const DAY_MS = 86_400_000;
const NOTE_USE_EVERY_MS = 60_000;

export interface TokenSummary {
  id: string;
  name: string;
  user: string;
  role: Role;
  createdAt: string;
  expiresAt: string | null;
  expired: boolean;
  lastUsedAt: string | null;
}

export interface NewToken {
  name: string;
  /** By default its user's. */
  role?: Role;
  /** Null for a token that never expires. */
  days: number | null;
}

/** The token is returned this once: only its digest is stored. */
export async function createToken(
  actor: Actor,
  { name, role = actor.role, days }: NewToken,
): Promise<TokenSummary & { token: string }> {
  authorize(actor, role);
  if (actor.token !== undefined) {
    const message = 'An API token cannot create another, which would outlive it.';
    throw new TailraceError('forbidden', message, 'Create it in the console.');
  }
  const token = PREFIX + newCredential();
  const expiresAt = days === null ? null : new Date(Date.now() + days * DAY_MS);
  const database = await metadata();
  const [row] = await database.$transaction([
    database.apiToken.create({
      data: { id: randomUUID(), name, userName: actor.name, role, digest: digestOf(token), expiresAt },
    }),
    database.auditRecord.create(auditEntry(actor, 'create', `API token ${name}`, { after: { role, expiresAt } })),
  ]);
  return { ...summaryOf(row), token };
}

/** An admin sees everyone's. */
export async function listTokens(actor: Actor, page?: number): Promise<Page<TokenSummary>> {
  const { apiToken } = await metadata();
  const where = visibleTo(actor);
  const place = placePage(await apiToken.count({ where }), page);
  const rows = await apiToken.findMany({ where, orderBy: { createdAt: 'desc' }, skip: place.offset, take: PAGE_SIZE });
  return { ...place, items: rows.map(summaryOf) };
}

export async function revokeToken(actor: Actor, id: string): Promise<void> {
  const database = await metadata();
  const row = await database.apiToken.findFirst({ where: { id, ...visibleTo(actor) } });
  if (!row) throw new TailraceError('not-found', 'You have no such API token. It may have been revoked already.');
  const before = { user: row.userName, role: row.role };
  await database.$transaction([
    database.apiToken.deleteMany({ where: { id } }),
    database.auditRecord.create(auditEntry(actor, 'revoke', `API token ${row.name}`, { before })),
  ]);
}

/** A token acts as its user, with the lesser of its own role and the user's role as of now. */
export async function actorOfToken(token: string): Promise<Actor | null> {
  const { apiToken } = await metadata();
  const row = await apiToken.findUnique({ where: { digest: digestOf(token) }, include: { user: true } });
  if (!row || hasExpired(row) || row.user.disabled || !isRole(row.role) || !isRole(row.user.role)) return null;
  if (Date.now() - (row.lastUsedAt?.getTime() ?? 0) > NOTE_USE_EVERY_MS) {
    await apiToken.updateMany({ where: { id: row.id }, data: { lastUsedAt: new Date() } });
  }
  const user = { name: row.userName, role: row.user.role };
  return { ...user, role: hasRole(user, row.role) ? row.role : user.role, token: row.name };
}

function visibleTo(actor: Actor): { userName?: string } {
  return hasRole(actor, 'admin') ? {} : { userName: actor.name };
}

function hasExpired({ expiresAt }: ApiToken): boolean {
  return expiresAt !== null && expiresAt.getTime() <= Date.now();
}

function summaryOf(row: ApiToken): TokenSummary {
  return {
    id: row.id,
    name: row.name,
    user: row.userName,
    role: row.role as Role,
    createdAt: row.createdAt.toISOString(),
    expiresAt: row.expiresAt?.toISOString() ?? null,
    expired: hasExpired(row),
    lastUsedAt: row.lastUsedAt?.toISOString() ?? null,
  };
}
