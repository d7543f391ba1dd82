import { poll } from '@/server/control/metadata';

export async function readRevisions(): Promise<Map<string, number>> {
  const groups = await poll<{ name: string; revision: number }>('SELECT name, revision FROM tailrace."Group"');
  return new Map(groups.map(({ name, revision }) => [name, revision]));
}
