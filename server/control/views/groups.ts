import { type Actor, authorize } from '@/server/control/actor';
import { metadata } from '@/server/control/metadata';
import { compareNames } from './names';

export async function listGroupNames(actor: Actor): Promise<string[]> {
  authorize(actor, 'viewer');
  const groups = await (await metadata()).group.findMany({ select: { name: true } });
  return groups.map(({ name }) => name).sort(compareNames);
}
