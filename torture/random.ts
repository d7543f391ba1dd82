import { createHash } from 'node:crypto';

/** Numbers that depend only on the labels, so that each part of a run draws its own, whatever the timing. */
export class Random {
  readonly #labels: string;
  #draws = 0;

  constructor(...labels: (string | number)[]) {
    this.#labels = labels.join(' ');
  }

  below(count: number): number {
    const digest = createHash('sha256').update(`${this.#labels} ${this.#draws++}`).digest();
    return Math.floor((digest.readUInt32BE() / 2 ** 32) * count);
  }

  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }
}
