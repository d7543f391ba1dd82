import type { Actor } from '@/server/control/actor';
import { type AuditedChange, auditEntry } from '@/server/control/audit';
import { fromJson, metadata, toJson } from '@/server/control/metadata';

export async function readSetting<Value>(name: string): Promise<Value | undefined> {
  const row = await (await metadata()).setting.findUnique({ where: { name } });
  return row ? fromJson<Value>(row.value) : undefined;
}

/** Stores a setting, or with `undefined` removes it. */
export async function writeSetting(actor: Actor, name: string, value: object | undefined, change: AuditedChange) {
  const database = await metadata();
  const row = value && { name, value: toJson(value) };
  await database.$transaction([
    row
      ? database.setting.upsert({ where: { name }, create: row, update: row })
      : database.setting.deleteMany({ where: { name } }),
    database.auditRecord.create(auditEntry(actor, value ? 'update' : 'remove', `setting ${name}`, change)),
  ]);
}
