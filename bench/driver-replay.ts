import { setImmediate as tick } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import type { Cell, Connect, Values } from '@/server/sources/driver/session';

/** Notes what a server answers, so that the same run can be repeated with every answer already in memory. */
export class Recording {
  readonly #answers = new Map<string, unknown[][]>();

  record(connect: Connect): Connect {
    const note = <Answer extends unknown[]>(key: string, answer: Answer) => {
      // A copy has flat strings of its own, as a driver's rows do.
      this.#answers.set(key, [...(this.#answers.get(key) ?? []), deserialize(serialize(answer)) as unknown[]]);
      return answer;
    };
    return async () => {
      const session = await connect();
      return {
        query: async <Row>(sql: string, values?: Values) =>
          note(keyOf(sql, values), await session.query<Row>(sql, values)),
        async *batches(sql, values) {
          const batches = [];
          for await (const rows of session.batches(sql, values)) batches.push(rows);
          yield* note(keyOf(sql, values), batches);
        },
        close: () => session.close(),
      };
    };
  }

  replay(): Connect {
    const asked = new Map<string, number>();
    const answer = async (sql: string, values?: Values) => {
      const key = keyOf(sql, values);
      const [answers, count] = [this.#answers.get(key), asked.get(key) ?? 0];
      if (!answers) throw new Error(`The recording has no answer to ${sql}`);
      asked.set(key, count + 1);
      await tick();
      return answers[count] ?? answers.at(-1)!;
    };
    return async () => ({
      query: <Row>(sql: string, values?: Values) => answer(sql, values) as Promise<Row[]>,
      async *batches(sql, values) {
        for (const rows of await answer(sql, values)) yield await tick(rows as Cell[][]);
      },
      close: async () => {},
    });
  }
}

const keyOf = (sql: string, values?: Values) => sql + JSON.stringify(values);
