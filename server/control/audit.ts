import type { Actor } from './actor';
import { metadata, toJson } from './metadata';

/** Neither may hold a secret. */
export interface AuditedChange {
  before?: object;
  after?: object;
}

export async function audit(actor: Actor, action: string, subject: string, change?: AuditedChange): Promise<void> {
  await (await metadata()).auditRecord.create(auditEntry(actor, action, subject, change));
}

/** The argument of `auditRecord.create`, for a record that shares a transaction with its change. */
export function auditEntry(actor: Actor, action: string, subject: string, { before, after }: AuditedChange = {}) {
  const via = actor.local ? 'command line' : actor.token === undefined ? null : `API token ${actor.token}`;
  return {
    data: { actor: actor.name, via, action, subject, before: before && toJson(before), after: after && toJson(after) },
  };
}
