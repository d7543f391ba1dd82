import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 12 << 20;

let collect: (() => void) | undefined;
let bytesSinceCollection = 0;

/**
 * Notes bytes that have passed through. Their buffers live long enough to grow old, and V8 would let about 100 MB of
 * those pile up. With a heap as small as a worker's, collecting them takes a few milliseconds.
 */
export function noteGarbage(bytes: number): void {
  if ((bytesSinceCollection += bytes) < COLLECT_EVERY_BYTES) return;
  bytesSinceCollection = 0;
  if (!collect) setFlagsFromString('--expose-gc');
  (collect ??= runInNewContext('gc') as () => void)();
}
