import { createHmac, hash } from 'node:crypto';

/*
 * HMAC-SHA-256 for a stream of short values. With node:crypto, the calls cost several times what the hashing does, so
 * a value that fits one block is hashed here, from states that have taken in the key already.
 */

export const DIGEST_BYTES = 32;
const BLOCK_BYTES = 64;
/** The rest of a block holds the end mark and the length. */
const SHORT_VALUE_BYTES = 55;
const HEX_DIGITS = Buffer.from('0123456789abcdef');

const PRIMES: number[] = [];
for (let number = 2; PRIMES.length < 64; number++) if (PRIMES.every((prime) => number % prime > 0)) PRIMES.push(number);
const fractionBits = (root: number) => (root % 1) * 2 ** 32;
const ROUND_CONSTANTS = Int32Array.from(PRIMES, (prime) => fractionBits(Math.cbrt(prime)));
const FIRST_STATE = Int32Array.from(PRIMES.slice(0, 8), (prime) => fractionBits(Math.sqrt(prime)));

/** A block in the first 16 words, and room for its schedule. */
const words = new Int32Array(64);
const rotate = (word: number, bits: number) => (word >>> bits) | (word << (32 - bits));

/** Takes in the block, and leaves the new state in its first eight words. */
function compress(state: Int32Array): void {
  for (let at = 16; at < 64; at++) {
    const x = words[at - 15]!;
    const y = words[at - 2]!;
    const mixed = (rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3)) + (rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10));
    words[at] = (words[at - 16]! + words[at - 7]! + mixed) | 0;
  }
  // prettier-ignore
  let a = state[0]!, b = state[1]!, c = state[2]!, d = state[3]!, e = state[4]!, f = state[5]!, g = state[6]!, h = state[7]!;
  for (let at = 0; at < 64; at++) {
    const chosen = (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (g ^ (e & (f ^ g)));
    const sum = (h + chosen + ROUND_CONSTANTS[at]! + words[at]!) | 0;
    const most = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
    h = g;
    g = f;
    f = e;
    e = (d + sum) | 0;
    d = c;
    c = b;
    b = a;
    a = (sum + most) | 0;
  }
  words[0] = state[0]! + a;
  words[1] = state[1]! + b;
  words[2] = state[2]! + c;
  words[3] = state[3]! + d;
  words[4] = state[4]! + e;
  words[5] = state[5]! + f;
  words[6] = state[6]! + g;
  words[7] = state[7]! + h;
}

/** Ends a message whose last `length` bytes are in the block, after one block of key. */
function finish(state: Int32Array, length: number): void {
  words[length >> 2]! |= 0x80 << (24 - 8 * (length & 3));
  words[15] = 8 * (BLOCK_BYTES + length);
  compress(state);
}

/** The returned function writes a value's digest into `target` at `at`, as hex digits. */
export function hmacWriter(key: string) {
  const block = Buffer.alloc(BLOCK_BYTES);
  block.set(Buffer.byteLength(key) > BLOCK_BYTES ? hash('sha256', key, 'buffer') : Buffer.from(key));
  const keyed = (pad: number) => {
    for (let word = 0; word < 16; word++) words[word] = block.readInt32BE(4 * word) ^ pad;
    compress(FIRST_STATE);
    return words.slice(0, 8);
  };
  const [inner, outer] = [keyed(0x36363636), keyed(0x5c5c5c5c)];

  return (bytes: Buffer, start: number, end: number, target: Buffer, at: number): void => {
    const length = end - start;
    if (length > SHORT_VALUE_BYTES)
      return void target.write(
        createHmac('sha256', key).update(bytes.subarray(start, end)).digest('hex'),
        at,
        'latin1',
      );
    for (let word = 0; word < 16; word++) words[word] = 0;
    for (let byte = 0; byte < length; byte++) words[byte >> 2]! |= bytes[start + byte]! << (24 - 8 * (byte & 3));
    finish(inner, length);
    for (let word = 8; word < 16; word++) words[word] = 0;
    finish(outer, DIGEST_BYTES);
    for (let word = 0; word < 8; word++) {
      for (let shift = 28; shift >= 0; shift -= 4) target[at++] = HEX_DIGITS[(words[word]! >>> shift) & 15]!;
    }
  };
}
