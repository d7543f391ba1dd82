const SET_BITS = 26;

/** Key hashes, in a fixed 8 MB. It may say that it has a key that it was not given, and never the reverse. */
export class KeySet {
  #words?: Int32Array;

  add(hash: number): void {
    const bit = hash >>> (32 - SET_BITS);
    (this.#words ??= new Int32Array(2 ** SET_BITS / 32))[bit >>> 5]! |= 1 << bit;
  }

  has(hash: number): boolean {
    const bit = hash >>> (32 - SET_BITS);
    return this.#words !== undefined && (this.#words[bit >>> 5]! & (1 << bit)) !== 0;
  }
}
