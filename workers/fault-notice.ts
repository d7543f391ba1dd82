import { messageOf } from '@/server/errors';

/** Tells of a loop's fault once, and again only if it changes, or has passed and comes back. */
export class FaultNotice {
  #last?: string;

  constructor(
    readonly lead: string,
    readonly say: (message: string) => void,
  ) {}

  /** Undefined if `work` fails. */
  async of<Result>(work: Promise<Result>): Promise<Result | undefined> {
    try {
      const result = await work;
      this.#last = undefined;
      return result;
    } catch (error) {
      if (this.#last !== messageOf(error)) this.say(`${this.lead}: ${(this.#last = messageOf(error))}`);
      return undefined;
    }
  }
}
