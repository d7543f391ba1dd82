import { isDeepStrictEqual } from 'node:util';
import { type Check, check } from '@/server/checks';
import { failedCheck } from '@/server/control/config/changes';
import { storedGroup } from '@/server/control/config/definitions';
import { type Group, metadata } from '@/server/control/metadata';
import { Archive } from '@/server/log/archive';
import { fileName } from '@/server/log/files';
import type { GroupConfig } from '@/server/schemas/config';
import { whyUnplaced } from './placement';
import { readHosts } from './roster';
import { hasManyHosts, hostName } from './this-host';

const PROBE = 'probe';

/** A host may join later, so one that is unknown is only a warning. */
export async function pinChecks(pin: string | undefined, group?: Group | null): Promise<Check[]> {
  if (pin === undefined) return [];
  const warn = (message: string, fix: string) => [check('host', '', { message, fix, warning: true })];
  if (!hasManyHosts())
    return warn('With the metadata in SQLite there is one host, so `host` is ignored.', 'Set TAILRACE_DATABASE_URL.');
  const hosts = await readHosts();
  const host = hosts.find(({ name }) => name === pin);
  if (!host && pin !== hostName()) {
    const known = hosts.length > 0 ? ` The hosts are ${hosts.map(({ name }) => name).join(', ')}.` : '';
    return warn(`No host is named ${pin}, so it cannot run yet.${known}`, `Run \`tailrace start\` on ${pin}.`);
  }
  if (!host || !group?.logStore || group.logStore === host.logStore) return [];
  return [check('host', '', whyUnplaced({ group: group.name, pin, logStore: group.logStore, withLog: true }, hosts))];
}

/** Asks the store only when the setting changes, so that its outage holds up no other change. */
export async function archiveChecks({ archive }: GroupConfig, captureId: string, row: Group | null): Promise<Check[]> {
  if (isDeepStrictEqual(archive, row ? storedGroup(row).config.archive : undefined)) return [];
  const where = { groupName: row?.name, number: { lte: row?.offloadedThrough ?? 0 } };
  const { _min, _max } = await (
    await metadata()
  ).logFile.aggregate({ where, _min: { number: true }, _max: { number: true } });
  const needed = [_min.number, _max.number].filter((number) => number !== null);
  const message = `The log files ${_min.number} to ${_max.number} are only in the present archive.`;
  if (!archive) {
    const fix = 'Keep `archive`, and let its `days` expire them first.';
    return needed.length > 0 ? [check('archive', '', { message, fix })] : [];
  }
  const store = new Archive(archive, captureId);
  try {
    await store.put(PROBE, Buffer.from(PROBE), PROBE.length);
    await store.get(PROBE);
    await store.remove(PROBE);
    for (const number of needed) {
      if ((await store.sizeOf(fileName(number, 'log'))) === undefined)
        return [check('archive', '', { message, fix: `Copy its objects to ${store.urlOf()} first.` })];
    }
    return [check('archive', `The archive ${archive.url} takes files.`, false)];
  } catch (error) {
    return [failedCheck(error, 'archive')];
  }
}
