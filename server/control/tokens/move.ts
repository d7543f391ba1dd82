import { qualifiedName } from '@/server/changes/table';
import type { RestartTokens } from '@/server/changes/token';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { logOf } from '@/server/control/hosts/logs';
import { metadata } from '@/server/control/metadata';
import type { CurrentRegistration } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import type { MoveRequest } from '@/server/schemas/token-place';
import { countChanges } from './count-changes';
import { oldestTokens, presentTokens, tokensOfPlace } from './places';
import { chooseTables, currentTokens, direct, readStanding, type Standing } from './standing';
import { type Override, parseTokenFile } from './token-file';
import { CUT_OVER_FIX, requireOwnTokens } from './validate';

/** A table's move, with how many logged changes it delivers again or skips. */
export interface TableMove {
  table: string;
  from: RestartTokens | null;
  to: RestartTokens;
  redelivered: number;
  skipped: number;
}

type Destinations = Map<CurrentRegistration, RestartTokens | undefined>;

const POWEREXCHANGE_MAP = /^[du][0-9a-f]\w*\.\w+_.+$/i;

/** Changes nothing. */
export async function previewMove(actor: Actor, name: string, request: MoveRequest): Promise<TableMove[]> {
  authorize(actor, 'dba');
  return planMove(await readStanding(name), request);
}

/** A running worker starts again from the new tokens, and any other at its next start. */
export async function moveTokens(actor: Actor, name: string, request: MoveRequest): Promise<TableMove[]> {
  authorize(actor, 'dba');
  const standing = await readStanding(name);
  const moves = await planMove(standing, request);
  if (moves.length === 0) return moves;
  await (
    await metadata()
  ).tokenHistory.createMany({
    data: moves.map(({ table, to }) => ({
      applicationName: name,
      tableName: table,
      ...to,
      reason: 'move',
      actor: actor.name,
      at: new Date(),
    })),
  });
  await audit(actor, 'move tokens', `${standing.row.kind} ${name}`, { after: moves });
  await direct(standing, new Map(moves.map(({ table, to }) => [table, to])));
  return moves;
}

async function planMove(standing: Standing, request: MoveRequest): Promise<TableMove[]> {
  let destinations: Destinations;
  if ('file' in request) {
    destinations = await fromTokenFile(standing, request.file, request.start);
  } else {
    const tokens = await tokensOfPlace(standing, request.to);
    destinations = new Map(chooseTables(standing, request.tables).map((table) => [table, tokens]));
  }
  const [oldestOf, current] = [await oldestTokens(standing), await currentTokens(standing)];
  const moves = [...destinations].map(([registration, tokens]) => {
    const [table, oldest] = [qualifiedName(registration), oldestOf(registration)];
    const move = { table, from: current.get(table) ?? null, to: tokens ?? oldest };
    refuseImpossible(standing, registration, move, oldest);
    const [low, high] = [(move.from ?? oldest).sequence, move.to.sequence].sort() as [string, string];
    return { ...move, range: { low, high } };
  });
  const ranges = new Map(moves.map(({ table, range }) => [table, range]));
  const counts = await countChanges(await logOf(standing.group), ranges);
  return moves.map(({ range, ...move }) => {
    const back = move.to.sequence === range.low;
    return { ...move, redelivered: back ? counts.get(move.table)! : 0, skipped: back ? 0 : counts.get(move.table)! };
  });
}

function refuseImpossible(
  { row, config, target }: Standing,
  { shape }: CurrentRegistration,
  { table, from, to }: Pick<TableMove, 'table' | 'from' | 'to'>,
  oldest: RestartTokens,
): void {
  const reload = `load it afresh with \`tailrace extract reload ${row.name} ${table}\`.`;
  if (to.sequence < oldest.sequence) {
    const cause = config.mode === 'real-time' ? 'The source has discarded' : 'The log does not hold';
    throw new TailraceError(
      'gap',
      `${cause} the changes to ${table} from that far back.`,
      `Choose a later place, or ${reload}`,
    );
  }
  if (from && to.sequence < from.sequence && shape.key.length === 0 && isSqlTarget(connectionKind(target.url))) {
    throw new TailraceError(
      'unsupported',
      `${table} has no key, so rows that were delivered again would be doubled.`,
      `Leave it out, or ${reload}`,
    );
  }
}

/** A table takes its explicit override, else the special one. Failing both, a warm start leaves it, and a cold start gives it the oldest override. */
async function fromTokenFile(standing: Standing, text: string, start: 'cold' | 'warm'): Promise<Destinations> {
  const { explicit, special } = parseTokenFile(text);
  const foreign = [...explicit.keys()].find(
    (name) => POWEREXCHANGE_MAP.test(name) && standing.tables.find(name).length === 0,
  );
  if (foreign)
    throw new TailraceError(
      'bad-config',
      `${foreign} is a PowerExchange extraction map, and its tokens mean nothing here.`,
      CUT_OVER_FIX,
    );
  const overrides = [...explicit.values(), ...(special ? [special] : [])];
  const given = overrides.filter((override) => typeof override === 'object');
  if (given.length > 0) await requireOwnTokens(standing.group, given);

  const present = overrides.includes('current') ? await presentTokens(standing.group) : undefined;
  const resolve = (override: Override) =>
    override === 'current' ? present : override === 'oldest' ? undefined : override;
  const destinations: Destinations = new Map();
  if (special ?? start === 'cold') {
    const oldestGiven = overrides.map(resolve).sort((a, b) => ((a?.sequence ?? '') < (b?.sequence ?? '') ? -1 : 1))[0];
    const rest = special ? resolve(special) : overrides.includes('oldest') ? undefined : oldestGiven;
    for (const table of standing.tables.tables) destinations.set(table, rest);
  }
  for (const [name, override] of explicit)
    for (const table of chooseTables(standing, [name])) destinations.set(table, resolve(override));
  return destinations;
}
