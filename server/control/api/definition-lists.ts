import { type Actor, authorize } from '@/server/control/actor';
import type { ExportedConfig } from '@/server/control/config/export';
import { metadata } from '@/server/control/metadata';
import { connectionView } from '@/server/control/views/connection';
import { compareNames } from '@/server/control/views/names';

/** What every role may know of the things in one section of the config. */
export async function listDefinitions(actor: Actor, section: keyof ExportedConfig): Promise<{ name: string }[]> {
  authorize(actor, 'viewer');
  return (await read(section)).sort((a, b) => compareNames(a.name, b.name));
}

async function read(section: keyof ExportedConfig): Promise<{ name: string }[]> {
  const { connection, group, application } = await metadata();
  if (section === 'connections') return connection.findMany(connectionView);
  if (section === 'groups') return group.findMany({ select: { name: true, mode: true, connection: connectionView } });
  const rows = await application.findMany({
    where: { kind: section === 'publishers' ? 'publisher' : 'extraction' },
    select: { name: true, mode: true, groupName: true, target: connectionView },
  });
  return rows.map(({ groupName, ...facts }) => ({ ...facts, group: groupName }));
}
