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

/** Sums of row hashes. The source adds and the target subtracts, so equal rows in any order leave zero. */
export class Balances {
  readonly #sums: Int32Array;

  constructor(count: number) {
    this.#sums = new Int32Array(2 * count);
  }

  add(at: number, sign: number, low: number, high: number): void {
    this.#sums[2 * at]! += Math.imul(sign, low);
    this.#sums[2 * at + 1]! += Math.imul(sign, high);
  }

  isOff(at: number): boolean {
    return (this.#sums[2 * at]! | this.#sums[2 * at + 1]!) !== 0;
  }
}
