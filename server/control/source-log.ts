import { usingSource } from '@/server/sources';
import type { Actor } from './actor';
import { requireApplication } from './applications';
import { audit } from './audit';
import { requireGroup } from './groups';
import { raiseRevision } from './registrations';
import { metadata } from './metadata';
import type { WorkerStatus } from './status';
import { workerKey } from './workers/identity';

const STALLED_LAG_MS = 300_000;
const BUDGET_KEEPER: Actor = { name: 'source log budget', role: 'admin' };

/**
 * Where the user has chosen so, frees the source of a reader that holds more log than its budget and is not reading it.
 * The reader then stops with a gap. Returns whether it did.
 */
export async function giveUpIfStalled(worker: WorkerStatus, retainedBytes: number): Promise<boolean> {
  // A reader that is working can hold much log too, behind a long transaction or a load.
  const working =
    worker.state === 'loading' ||
    (worker.state === 'running' && (worker.rowsPerSecond > 0 || worker.lagMs! < STALLED_LAG_MS));
  if (working) return false;
  const application = worker.kind === 'logger' ? undefined : (await requireApplication(worker.name)).row;
  const { row, config, source } = await requireGroup(application?.groupName ?? worker.name);
  if (config.sourceLog.whenReached !== 'give-up' || retainedBytes < config.sourceLog.gigabytes * 1e9) return false;
  await usingSource(source, (opened) => opened.dropReader(application?.id ?? source.captureId));
  await audit(BUDGET_KEEPER, 'give up', workerKey(worker), { before: { retainedBytes } });
  await raiseRevision(await metadata(), row.name);
  return true;
}
