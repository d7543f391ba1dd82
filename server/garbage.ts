import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 12 << 20;
const LOOK_MS = 15_000;
const TOLERATED_GROWTH_BYTES = 1 << 20;

let gc: (() => void) | undefined;
let bytesSinceCollection = 0;

/** With a heap as small as ours, this takes some milliseconds. */
function collect(): void {
  if (!gc) setFlagsFromString('--expose-gc');
  (gc ??= runInNewContext('gc') as () => void)();
  bytesSinceCollection = 0;
}

/** Notes bytes that have passed through. Their buffers grow old, and V8 would let about 100 MB of those pile up. */
export function noteGarbage(bytes: number): void {
  if ((bytesSinceCollection += bytes) >= COLLECT_EVERY_BYTES) collect();
}

/** What only a full collection may free: buffers, and the heap but for its young generation. */
function oldBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('new_'));
  return spaces.reduce((sum, { space_used_size }) => sum + space_used_size, getHeapStatistics().external_memory);
}

/** Under a light load V8 lets garbage more than double a heap, over so many minutes that it looks like a leak. */
export function keepMemoryLevel(): void {
  let level = oldBytes();
  setInterval(() => {
    const bytes = oldBytes();
    level = Math.min(level, bytes);
    if (bytes - level < TOLERATED_GROWTH_BYTES) return;
    collect();
    level = oldBytes();
  }, LOOK_MS).unref();
}
