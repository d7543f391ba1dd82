import { setTimeout as sleep } from 'node:timers/promises';
import { TailraceError } from '@/server/errors';
import type { Snapshot } from '@/server/sources/source';

const CHECK_MS = 500;

export class GaveWay extends TailraceError {
  constructor() {
    super('busy', 'Reading the tables gave way to DDL that was waiting for it.', 'Try again once that has ended.');
  }
}

/** Waits for `work`, but throws `GaveWay` as soon as the snapshot holds up DDL. The caller then closes the snapshot. */
export async function givingWay<Result>(snapshot: Pick<Snapshot, 'blocksDdl'>, work: Promise<Result>): Promise<Result> {
  let working = true;
  const watch = async () => {
    while (snapshot.blocksDdl && (await sleep(CHECK_MS, true, { ref: false })) && working)
      if (await snapshot.blocksDdl()) throw new GaveWay();
    return work;
  };
  try {
    return await Promise.race([work, watch()]);
  } finally {
    working = false;
  }
}
