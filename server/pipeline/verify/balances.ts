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
