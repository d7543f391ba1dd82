import { TailraceError } from '@/server/errors';
import { usingTarget } from '@/server/targets';
import type { ParkedDesk, ParkedRow } from '@/server/targets/parked-rows';
import type { Target } from '@/server/targets/target';
import { type Actor, authorize } from './actor';
import { requireApplication } from './applications';
import { audit } from './audit';
import { type Page, pageOf } from './views/paging';
import { whileStopped } from './workers/adoption';
import { requireWorker, workerKey } from './workers/identity';

export type { ParkedRow };

/** Of each row, so many of its changes are shown. */
const SHOWN_CHANGES = 10;

/** Read from the target, which is where they are kept. They hold row data. */
export async function listParkedRows(actor: Actor, name: string, page?: number): Promise<Page<ParkedRow>> {
  authorize(actor, 'dba');
  return usingTarget((await requireApplication(name)).target, async (target) => {
    const desk = await deskOf(name, target);
    const found = pageOf(await desk.list(), page);
    const rows = await Promise.all(found.items.map((summary) => desk.read(summary, SHOWN_CHANGES)));
    return { ...found, items: rows.filter((row) => row !== undefined) };
  });
}

/** Offers these rows, or all, to the target again. One that it still refuses stays parked, with its new reason. */
export function retryParkedRows(actor: Actor, name: string, ids?: number[]) {
  return settle(actor, name, 'retry', ids, async (desk, chosen) => {
    const parked = await desk.retry(chosen);
    return { applied: chosen.length - parked.length, parked };
  });
}

/** Forgets these rows' waiting changes, or all. The target then differs from the source in those rows. */
export function discardParkedRows(actor: Actor, name: string, ids?: number[]) {
  return settle(actor, name, 'discard', ids, async (desk, chosen) => {
    await desk.discard(chosen);
    return { discarded: chosen.length };
  });
}

/** The worker pauses meanwhile, since it goes by its memory of which keys are parked. */
async function settle<Result extends object>(
  actor: Actor,
  name: string,
  action: string,
  ids: number[] | undefined,
  work: (desk: ParkedDesk, ids: number[]) => Promise<Result>,
): Promise<Result> {
  authorize(actor, 'dba');
  const [application, worker] = [await requireApplication(name), await requireWorker(name)];
  return usingTarget(application.target, async (target) => {
    const desk = await deskOf(name, target);
    const choose = async () => {
      const parked = (await desk.list()).map(({ id }) => id);
      const unknown = ids?.find((id) => !parked.includes(id));
      if (unknown === undefined && parked.length > 0) return parked.filter((id) => ids?.includes(id) ?? true);
      const message = `${name} has no parked ${unknown === undefined ? 'rows' : `row ${unknown}`}.`;
      throw new TailraceError('not-found', message, `See \`tailrace parked list ${name}\`.`);
    };
    await choose();
    return whileStopped(worker.group, [worker], async () => {
      await target.open();
      const chosen = await choose();
      const result = await work(desk, chosen);
      await audit(actor, `${action} parked rows`, workerKey(worker), { after: { rows: chosen, ...result } });
      return result;
    });
  });
}

function deskOf(name: string, target: Target): Promise<ParkedDesk> {
  if (target.parked) return target.parked();
  throw new TailraceError('not-found', `${name} parks no rows.`, 'Only an extraction into a SQL database does.');
}
