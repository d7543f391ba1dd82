import type { RowEdit } from './dialect';

/** Small enough that encoding one never leaves the server without data. */
export const SLICE_BYTES = 128 << 10;

/**
 * Sends rows that are encoded only as the server takes them, so that both work at once. `encodeSlice` takes rows from
 * the iterator until it has about `SLICE_BYTES`. If it throws, the rows before are sent, so the caller must roll back.
 */
export async function sendLazily(
  edits: RowEdit[],
  encodeSlice: (next: () => RowEdit | undefined) => Buffer[],
  send: (chunks: Iterable<Buffer>) => Promise<number>,
): Promise<number> {
  let failure: { error: unknown } | undefined;
  function* chunks() {
    try {
      for (let at = 0; at < edits.length;) yield* encodeSlice(() => edits[at++]);
    } catch (error) {
      // A driver would pass it on as a failure of its own.
      failure = { error };
    }
  }
  const rows = await send(chunks());
  if (failure) throw failure.error;
  return rows;
}
