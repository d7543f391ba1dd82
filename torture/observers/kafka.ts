import { TopicReader } from '@/demo/servers/kafka-reader';
import type { Bank, Table } from '@/torture/bank';
import { Checker } from '@/torture/checker';
import { showMessage } from './message';
import type { Observer } from './observer';

/** Avro's JSON encoding wraps a union's value in an object. */
function fieldsOf(message: Buffer): Record<string, unknown> {
  const fields = Object.entries(JSON.parse(message.toString()) as Record<string, unknown>);
  return Object.fromEntries(
    fields.map(([name, value]) => [name, value && typeof value === 'object' ? Object.values(value)[0] : value]),
  );
}

/** A `read_committed` consumer of a topic with one partition. A read ends at the last stable offset. */
export class KafkaObserver implements Observer {
  readonly #reader: TopicReader;
  #offset = 0;

  constructor(
    readonly bank: Bank,
    url: string,
    readonly topic: string,
  ) {
    this.#reader = new TopicReader(url);
  }

  async read(checker: Checker): Promise<void> {
    const [end = 0] = await this.#reader.ends(this.topic);
    while (this.#offset < end) {
      const { records, next } = await this.#reader.fetch(this.topic, 0, this.#offset);
      if (next === this.#offset) throw new Error(`The broker has nothing at offset ${next}.`);
      for (const { offset, value } of records) {
        const fields = fieldsOf(value!);
        if (Number(offset) < end) showMessage(checker, fields.INFA_TABLE_NAME as Table, fields, true);
      }
      this.#offset = Math.min(next, end);
    }
    checker.endRead();
  }

  async audit(last: number): Promise<void> {
    const checker = new Checker(this.bank);
    this.#offset = 0;
    await this.read(checker);
    checker.finish(last);
  }

  close(): void {
    this.#reader.close();
  }
}
