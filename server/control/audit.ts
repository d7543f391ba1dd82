import type { Actor } from './actor';
import { metadata, toJson } from './metadata';

/** `before` and `after` must hold no secret. */
export async function audit(
  actor: Actor,
  action: string,
  subject: string,
  change: { before?: object; after?: object } = {},
): Promise<void> {
  const { before, after } = change;
  const { auditRecord } = await metadata();
  await auditRecord.create({
    data: { actor: actor.name, action, subject, before: before && toJson(before), after: after && toJson(after) },
  });
}
