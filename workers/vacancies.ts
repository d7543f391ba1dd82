import { fits, fitsHere, type Placement, readPlacements } from '@/server/control/hosts/placement';
import { readHosts } from '@/server/control/hosts/roster';
import { hasManyHosts, hostName } from '@/server/control/hosts/this-host';
import { metadata } from '@/server/control/metadata';
import { type KnownWorker, workerKey, workersOf } from '@/server/control/workers/identity';
import { isFree, isHeld } from '@/server/control/workers/lease';

/** How long a worker is left to the host whose turn it is. */
const COURTESY_MS = 2000;

export interface Vacancy {
  worker: KnownWorker;
  /** A person has asked for one run to the end. */
  once: boolean;
  starts: number;
}

type Wanted = (vacancy: Vacancy & { paused: boolean }) => boolean;

/** Finds the workers that this host should start. Hosts reach the same shares from the same rows, and need not agree. */
export class Vacancies {
  #config?: Promise<[KnownWorker[], Map<string, Placement>]>;
  #freeSinceMs = new Map<string, number>();

  readonly forgetConfig = (): void => {
    this.#config = undefined;
  };

  /** `others` is true if some wanted worker is another host's for now, and so must be asked for again. */
  async find(isRunning: (key: string) => boolean, wanted: Wanted): Promise<{ ours: Vacancy[]; others: boolean }> {
    const reading = (this.#config ??= Promise.all([workersOf(), readPlacements()]));
    reading.catch(this.forgetConfig);
    const [workers, placements] = await reading;
    const missing = workers.filter((worker) => worker.ready && !isRunning(workerKey(worker)));
    if (missing.length === 0) return { ours: [], others: false };

    const rows = await readLeases();
    const byKey = new Map(rows.map((row) => [workerKey(row), row]));
    const vacancies = missing
      .map((worker) => ({ worker, once: false, starts: 0, paused: false, ...byKey.get(workerKey(worker)) }))
      .filter(wanted);
    const isOpen = ({ worker }: Vacancy, row = byKey.get(workerKey(worker))) => !row || isFree(row);
    const isForUs = ({ worker }: Vacancy) => fitsHere(placements.get(workerKey(worker)));
    const free = vacancies.filter((vacancy) => isOpen(vacancy));
    const before = this.#freeSinceMs;
    this.#freeSinceMs = new Map(
      free.map(({ worker }) => [workerKey(worker), before.get(workerKey(worker)) ?? Date.now()]),
    );
    const busy = rows.filter(isHeld).map(({ holderHost }) => holderHost);
    const ours = hasManyHosts() && free.some(isForUs) ? await this.#ourShare(free, placements, busy) : free;
    return {
      ours: ours.filter(isForUs),
      others: vacancies.some((vacancy) => !ours.includes(vacancy) && isForUs(vacancy)),
    };
  }

  /** Each goes to the running host with the fewest workers. */
  async #ourShare(free: Vacancy[], placements: Map<string, Placement>, busy: (string | null)[]): Promise<Vacancy[]> {
    const hosts = (await readHosts())
      .filter(({ state }) => state === 'running')
      .map((host) => ({ ...host, load: busy.filter((name) => name === host.name).length }));
    return free.filter(({ worker }) => {
      const placement = placements.get(workerKey(worker));
      const [chosen] = hosts.filter((host) => !placement || fits(placement, host)).sort((a, b) => a.load - b.load);
      if (chosen) chosen.load++;
      const waitedMs = Date.now() - this.#freeSinceMs.get(workerKey(worker))!;
      return !chosen || chosen.name === hostName() || waitedMs >= COURTESY_MS;
    });
  }
}

async function readLeases() {
  const lease = { holderId: true, holderHost: true, holderPid: true, heartbeatAt: true };
  return (await metadata()).worker.findMany({
    where: { kind: { not: 'lock' } },
    select: { kind: true, name: true, paused: true, once: true, starts: true, ...lease },
  });
}
