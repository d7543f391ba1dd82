import { afterEach, expect, test, vi } from 'vitest';
import { KeptSource } from '@/server/control/schema-changes/kept-source';
import { openSource } from '@/server/sources';
import { FaultNotice } from '@/workers/fault-notice';

vi.mock('@/server/sources', () => ({ openSource: vi.fn(async () => ({ close: vi.fn(async () => undefined) })) }));
afterEach(() => vi.useRealTimers());

test('a fault is told once, and again if it comes back', async () => {
  const say = vi.fn();
  const fault = new FaultNotice('Held up', say);
  for (const fails of [true, true, false, true])
    await fault.of(fails ? Promise.reject(new Error('away')) : Promise.resolve());
  expect(say.mock.calls).toEqual([['Held up: away'], ['Held up: away']]);
});

test('a kept connection answers for a minute, for the same source only, and none is left open', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const kept = new KeptSource();
  const spec = { url: 'postgres://127.0.0.1:1/shop', captureId: 'c1' };
  const yes = async () => true;
  expect(await kept.confirms(spec, yes)).toBe(false);
  await kept.afresh(spec, async () => undefined);
  expect(await kept.confirms(spec, yes)).toBe(true);
  expect(await kept.confirms({ ...spec, captureId: 'c2' }, yes)).toBe(false);
  expect(await kept.confirms(spec, () => Promise.reject(new Error('lost')))).toBe(false);
  vi.setSystemTime(Date.now() + 60_000);
  expect(await kept.confirms(spec, yes)).toBe(false);

  await expect(kept.afresh(spec, () => Promise.reject(new Error('lost')))).rejects.toThrow('lost');
  await kept.afresh(spec, () => kept.close());
  const sources = await Promise.all(vi.mocked(openSource).mock.results.map(({ value }) => value));
  expect(sources.map(({ close }) => close.mock.calls.length)).toEqual([1, 1, 1]);
});
