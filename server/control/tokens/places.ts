import { type Checkpoint, type RestartTokens, tokensAt } from '@/server/changes/token';
import type { OpenedGroup } from '@/server/control/groups';
import { logOf } from '@/server/control/hosts/logs';
import { fromJson, metadata } from '@/server/control/metadata';
import type { CurrentRegistration } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import { logStart, seekTime, seekUow, startOf } from '@/server/log/seek';
import type { Place } from '@/server/schemas/token-place';
import { usingSource } from '@/server/sources';
import type { Standing } from './standing';

/** The end of the source's log. Adding no table changes nothing, and gives a checkpoint. */
export async function presentTokens({ source }: OpenedGroup): Promise<RestartTokens> {
  return tokensAt(await usingSource(source, (opened) => opened.addTables([], () => undefined)));
}

/** Gives, for a table, the oldest tokens from which the application can still read all its changes. */
export async function oldestTokens({
  row,
  config,
  group,
}: Standing): Promise<(table: CurrentRegistration) => RestartTokens> {
  const realTime = config.mode === 'real-time';
  const floors = realTime
    ? [row.origin, row.checkpoint].map(fromJson<Checkpoint | null>)
    : [await logStart(await logOf(group))];
  return ({ since, logged }) => {
    const bounds = [...floors, realTime ? since : (logged?.since ?? since)].filter((bound) => bound != null);
    return tokensAt(bounds.reduce((latest, bound) => (bound.position > latest.position ? bound : latest)));
  };
}

/** Undefined for `oldest`, which differs by table. */
export async function tokensOfPlace({ row, group }: Standing, place: Place): Promise<RestartTokens | undefined> {
  const found = (checkpoint: Checkpoint | undefined, what: string) => {
    if (checkpoint) return tokensAt(checkpoint);
    throw new TailraceError(
      'not-found',
      `The log of ${row.groupName} holds no ${what}.`,
      `\`tailrace cdct report ${row.groupName}\` shows what it covers.`,
    );
  };
  if ('oldest' in place) return undefined;
  if ('current' in place) return presentTokens(group);
  if ('uow' in place) return found(await seekUow(await logOf(group), place.uow), `UOW ${place.uow}`);
  if ('logFile' in place) {
    const log = await logOf(group);
    const { present, sealed } = await log.extentOf(place.logFile);
    return found(present || sealed ? await startOf(log, place.logFile) : undefined, `file ${place.logFile}`);
  }
  if ('time' in place) {
    const log = await logOf(group);
    const [timeMs, oldest] = [Date.parse(place.time), (await log.oldest()) ?? 1];
    const checkpoint = await seekTime(log, timeMs);
    // Retention may have deleted UOWs from after that time.
    const expired = oldest > 1 && checkpoint?.position === (await startOf(log, oldest)).position;
    return found(expired ? undefined : checkpoint, `changes from as early as ${place.time}`);
  }
  const entry = await (
    await metadata()
  ).tokenHistory.findFirst({ where: { id: place.history, applicationName: row.name } });
  if (entry) return { sequence: entry.sequence, restart: entry.restart };
  throw new TailraceError(
    'not-found',
    `The token history of ${row.name} has no entry ${place.history}.`,
    `\`tailrace tokens history ${row.name}\` lists them.`,
  );
}
