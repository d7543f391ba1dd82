import type { ByteWriter } from '@/server/changes/byte-writer';

/** From this length on, copying a whole array natively beats a loop. For part of one, the view costs more. */
const WHOLE_BYTES = 16;
const PART_BYTES = 56;

/** Copies all of `source`, and returns the offset in `target` past it. */
export function putWhole(source: Uint8Array, target: Uint8Array, at: number): number {
  const { length } = source;
  if (length >= WHOLE_BYTES) target.set(source, at);
  else for (let from = 0; from < length; from++) target[at + from] = source[from]!;
  return at + length;
}

/** As `copyBytes`, and faster where the part is the whole. */
export function putPart(source: Uint8Array, start: number, end: number, target: Uint8Array, at: number): number {
  if (end - start === source.length) return putWhole(source, target, at);
  const past = at + end - start;
  if (end - start < PART_BYTES) while (start < end) target[at++] = source[start++]!;
  else target.set(new Uint8Array(source.buffer, source.byteOffset + start, end - start), at);
  return past;
}

export function appendWhole(out: ByteWriter, source: Uint8Array): void {
  out.length = putWhole(source, out.reserve(source.length), out.length);
}
