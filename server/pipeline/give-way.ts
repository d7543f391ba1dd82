import { setTimeout as sleep } from 'node:timers/promises';
import { RunAgain } from '@/server/run-again';
import type { Snapshot } from '@/server/sources/source';

const CHECK_MS = 500;

const gaveWay = () =>
  new RunAgain(
    { waitsFor: 'DDL on the source, to which the load gave way' },
    'Reading the tables gave way to DDL that was waiting for it.',
  );

/** Waits for `work`, but throws `RunAgain` as soon as the snapshot holds up DDL. The caller then closes the snapshot. */
export async function givingWay<Result>(snapshot: Pick<Snapshot, 'blocksDdl'>, work: Promise<Result>): Promise<Result> {
  let working = true;
  const watch = async () => {
    while (snapshot.blocksDdl && (await sleep(CHECK_MS, true, { ref: false })) && working)
      if (await snapshot.blocksDdl()) throw gaveWay();
    return work;
  };
  try {
    return await Promise.race([work, watch()]);
  } finally {
    working = false;
  }
}
