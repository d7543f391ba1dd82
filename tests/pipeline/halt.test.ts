import { getEventListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { unlessAborted } from '@/server/pipeline/halt';

test('a wait ends with its work or with the signal, and leaves no listener on a signal that lasts', async () => {
  const stop = new AbortController();
  expect(await unlessAborted(stop.signal, Promise.resolve('done'))).toBe('done');
  await expect(unlessAborted(stop.signal, Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  await nextTurn();
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);

  const endless = new Promise(() => undefined);
  const waiting = unlessAborted(stop.signal, endless);
  stop.abort();
  expect([await waiting, await unlessAborted(stop.signal, endless)]).toEqual([undefined, undefined]);
});
