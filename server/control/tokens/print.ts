import type { RestartTokens } from '@/server/changes/token';
import { type Actor, authorize } from '@/server/control/actor';
import { requireGroup } from '@/server/control/groups';
import { requireWorker, workerKey } from '@/server/control/workers/identity';
import { Lease } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { tokensOf } from '@/server/pipeline/ledger';
import { usingTarget } from '@/server/targets';
import { presentTokens } from './places';
import { currentTokens, readStanding } from './standing';
import { formatTokenFile } from './token-file';

export interface PrintedTokens {
  tables: ({ table: string } & RestartTokens)[];
  special?: RestartTokens;
  /** The same, as a restart token file. */
  file: string;
}

function printed(comment: string, explicit: Map<string, RestartTokens>, special?: RestartTokens): PrintedTokens {
  const tables = [...explicit].map(([table, tokens]) => ({ table, ...tokens }));
  return { tables, special, file: formatTokenFile(`${comment}, at ${new Date().toISOString()}`, explicit, special) };
}

/** The tokens of the source's present, for a group or for an application's group. */
export async function generateTokens(actor: Actor, name: string): Promise<PrintedTokens> {
  authorize(actor, 'operator');
  const { group } = await requireWorker(name);
  return printed(`The end of the source log of ${group}`, new Map(), await presentTokens(await requireGroup(group)));
}

/** As last reported, which for a running worker is a few seconds ago. */
export async function printTokens(actor: Actor, name: string): Promise<PrintedTokens> {
  authorize(actor, 'viewer');
  return printed(`The tokens of ${name}`, await currentTokens(await readStanding(name)));
}

/** A recovery start: settles what a crashed run left in the target, and reads the tokens stored there. */
export async function recoverTokens(actor: Actor, name: string): Promise<PrintedTokens> {
  authorize(actor, 'operator');
  const { row, target } = await readStanding(name);
  const lease = await Lease.claim(row);
  if (!lease)
    throw new TailraceError(
      'already-running',
      `The ${workerKey(row)} is running.`,
      `Stop it first, with \`tailrace stop ${name}\`.`,
    );
  const state = await lease.holding(() => usingTarget(target, (opened) => opened.open()));
  const streaming = Object.entries(state?.tables ?? {}).filter(([, { phase }]) => phase === 'streaming');
  return printed(
    `The tokens in the target of ${name}`,
    new Map(streaming.map(([table, stored]) => [table, tokensOf(state!, stored)])),
  );
}
