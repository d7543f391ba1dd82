import type { OpenedApplication } from '@/server/control/applications';
import { metadata } from '@/server/control/metadata';
import { TailraceError } from '@/server/errors';

/** Of both the group and the extraction that a cutover sets up for falling back. */
export const reverseNameOf = (name: string) => `${name}-reverse`;

/** The source's log holds whatever the reverse flow writes there, so the forward one would send it round again. */
export async function requireNoEcho({ row: { name, targetName } }: OpenedApplication): Promise<void> {
  const reverse = reverseNameOf(name);
  const where = { name: reverse, group: { connectionName: targetName } };
  if ((await (await metadata()).application.count({ where })) === 0) return;
  throw new TailraceError(
    'prerequisite',
    `${name} has been cut over, and ${reverse} carries changes the other way. Running both would echo them.`,
    `To fall back, run \`tailrace cutover ${reverse}\`. To migrate again after that, remove ${reverse} and run \`tailrace extract reload ${name}\`.`,
  );
}
