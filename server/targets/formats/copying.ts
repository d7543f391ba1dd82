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

/** Constant bytes as 32-bit words, the last one padded. */
export interface Words {
  words: Int32Array;
  length: number;
}

export function wordsOf(bytes: Buffer): Words {
  const padded = Buffer.concat([bytes], (bytes.length + 3) & ~3);
  return {
    words: Int32Array.from({ length: padded.length / 4 }, (_, at) => padded.readInt32BE(4 * at)),
    length: bytes.length,
  };
}

/** Returns the offset past the constant. It may write three bytes beyond that. */
export function putWords({ words, length }: Words, target: DataView, at: number): number {
  for (let word = 0; word < words.length; word++) target.setInt32(at + 4 * word, words[word]!);
  return at + length;
}

/** As `putPart`, four bytes at a time, which is fastest for values of usual size. */
export function putByWords(source: DataView, start: number, end: number, target: DataView, at: number): number {
  for (; start + 4 <= end; start += 4, at += 4) target.setInt32(at, source.getInt32(start, true), true);
  while (start < end) target.setUint8(at++, source.getUint8(start++));
  return at;
}

export function appendWhole(out: ByteWriter, source: Uint8Array): void {
  out.length = putWhole(source, out.reserve(source.length), out.length);
}
