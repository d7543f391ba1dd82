const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

/** The partition that Kafka's Java client gives a key: its 32-bit MurmurHash2, without the sign. */
export function partitionOf(key: Uint8Array, length: number, partitions: number): number {
  if (partitions === 1) return 0;
  let hash = SEED ^ length;
  let at = 0;
  for (; at + 4 <= length; at += 4) {
    const word = Math.imul(key[at]! | (key[at + 1]! << 8) | (key[at + 2]! << 16) | (key[at + 3]! << 24), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (at < length) {
    for (let shift = 0; at < length; shift += 8) hash ^= key[at++]! << shift;
    hash = Math.imul(hash, MULTIPLIER);
  }
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return ((hash ^ (hash >>> 15)) & 0x7fff_ffff) % partitions;
}
