import { stat } from 'node:fs/promises';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { createScratch } from '@/demo/servers/scratch';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { link, setClock } from '@/server/control/metadata/link';
import { EXPIRY_MS, RENEW_MS } from '@/server/control/workers/heartbeat';
import { isHeld, Lease, readWorker } from '@/server/control/workers/lease';
import { setWorker } from '@/tests/automation/fixtures';
import { newFolder, numbersOf, openWriter, range, readLog } from '@/tests/log/log';

const theirs = { kind: 'logger', name: 'shop' };
const heldElsewhere = (atMs = Date.now()) =>
  setWorker('logger', 'shop', { holderHost: 'beta', heartbeatAt: new Date(atMs) });

beforeEach(async () => {
  const scratch = await createScratch('leases');
  vi.stubEnv('TAILRACE_HOME', scratch.path);
  await metadata();
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  return async () => {
    vi.useRealTimers();
    await closeMetadata();
    await scratch.remove();
  };
});

async function beat(own: Lease, times: number) {
  while (times-- > 0) {
    await vi.advanceTimersByTimeAsync(RENEW_MS);
    while ((await readWorker(own.where))!.heartbeatAt!.getTime() < Date.now()) await new Promise(setImmediate);
  }
}

test('after an outage, other hosts get time to renew before their leases are taken', async () => {
  const own = (await Lease.claim({ kind: 'lock', name: 'host alpha' }))!;
  await heldElsewhere();
  vi.setSystemTime(Date.now() + 10 * EXPIRY_MS);
  expect(await Lease.claim(theirs)).toBeUndefined();
  await beat(own, 2);
  expect(await Lease.claim(theirs)).toBeUndefined();
  await beat(own, 2);
  const taken = (await Lease.claim(theirs))!;
  expect((await readWorker(theirs))!.holderId).toBe(taken.where.holderId);
  await Promise.all([own.release(), taken.release()]);
});

test('a supervisor that wakes after a pause stores nothing under a lease that it has lost', async () => {
  const lease = (await Lease.claim(theirs))!;
  vi.setSystemTime(Date.now() + 2 * EXPIRY_MS);
  await heldElsewhere();
  const write = vi.fn();
  await lease.ifHeld(write);
  expect([write.mock.calls, lease.lost.aborted]).toEqual([[], true]);
  await lease.release();
  expect((await readWorker(theirs))!.holderHost).toBe('beta');
});

test("leases go by the database's clock, not by this host's", async () => {
  onTestFinished(() => void (link.clockOffsetMs = 0));
  const databaseMs = Date.now() - 3_600_000;
  await heldElsewhere(databaseMs);
  expect(isHeld((await readWorker(theirs))!)).toBe(false);
  await setClock(async () => [{ ms: databaseMs }]);
  expect(isHeld((await readWorker(theirs))!)).toBe(true);
});

test('a Logger that was held up before it started cannot overtake its successor', async () => {
  const folder = await newFolder();
  await (await openWriter(folder)).writeUows(2);
  const seenByBoth = (await folder.list('epoch')).at(-1)!;
  const successor = await openWriter(folder);
  await successor.writeUows(1);
  const { size } = await stat(folder.pathOf(2));
  await expect(folder.takeEpoch(seenByBoth)).rejects.toMatchObject({ code: 'fenced' });
  await successor.writeUows(1);
  expect((await stat(folder.pathOf(2))).size).toBeGreaterThan(size);
  expect(numbersOf(await readLog(folder))).toEqual(range(1, 4));
});
