import type { TableName } from '@/server/changes/table';
import { gap } from '@/server/sources/gap';
import { type FileOffset, FIRST_EVENT_OFFSET } from './events';
import { type Binlog, changedMeanwhile, openAt } from './second-reading';
import { type Transaction, TransactionReader } from './transactions';

const HELD_BYTES = 8 << 20;

/**
 * XA transactions between their PREPARE, which has the rows, and their COMMIT. The binlog itself keeps them across
 * restarts: one that this reader has not seen is looked for there, backwards from its commit.
 */
export class PreparedTransactions<Table> {
  readonly #byXid = new Map<string, Transaction<Table> | FileOffset>();
  #heldBytes = 0;

  constructor(
    readonly binlog: Binlog,
    readonly findTable: (name: TableName) => Table | undefined,
  ) {}

  add(transaction: Transaction<Table>): void {
    const { heldBytes, bytes, items } = transaction;
    const held =
      items && this.#heldBytes + heldBytes <= HELD_BYTES
        ? { bytes: Buffer.from(bytes.subarray(0, heldBytes)) }
        : { items: undefined, bytes: Buffer.alloc(0), heldBytes: 0 };
    this.#heldBytes += held.heldBytes ?? heldBytes;
    this.#byXid.set(transaction.xid, { ...transaction, ...held });
  }

  remove(xid: string): Transaction<Table> | FileOffset | undefined {
    const prepared = this.#byXid.get(xid);
    this.#byXid.delete(xid);
    if (prepared && 'heldBytes' in prepared) this.#heldBytes -= prepared.heldBytes;
    return prepared;
  }

  /** Removes and returns the transaction that `commit` commits. */
  async take(commit: Transaction<Table>): Promise<Transaction<Table>> {
    const known = this.remove(commit.xid);
    if (known && 'heldBytes' in known) return known;
    const prepared = known ?? (await this.#search(commit));
    for await (const transaction of this.#read(prepared, this.findTable)) {
      if (transaction.xid === commit.xid) return transaction;
      break;
    }
    throw changedMeanwhile(prepared);
  }

  async #search(commit: Transaction<Table>): Promise<FileOffset> {
    const files = await this.binlog.files();
    for (const file of files.slice(0, files.indexOf(commit.file) + 1).reverse()) {
      const pending = new Map<string, FileOffset>();
      for await (const { xid, ending, offset } of this.#read({ file, offset: FIRST_EVENT_OFFSET }, () => undefined)) {
        if (file === commit.file && offset >= commit.offset) break;
        if (ending === 'prepare') pending.set(xid, { file, offset });
        else pending.delete(xid);
      }
      const found = pending.get(commit.xid);
      pending.delete(commit.xid);
      // The others are still waiting too, and this spares a search for each.
      if (file === commit.file) for (const [xid, at] of pending) if (!this.#byXid.has(xid)) this.#byXid.set(xid, at);
      if (found) return found;
    }
    throw gap(
      `${commit.file} commits an XA transaction whose rows were in an earlier binlog file, which is not there.`,
    );
  }

  /** The XA transactions from `from` to the end of its file. */
  async *#read(
    from: FileOffset,
    findTable: (name: TableName) => Table | undefined,
  ): AsyncGenerator<Transaction<Table>> {
    const events = await openAt(this.binlog, from);
    const reader = new TransactionReader(events, findTable, HELD_BYTES);
    try {
      do {
        while (events.next()) {
          if (events.file !== from.file) return;
          const transaction = reader.take();
          if (transaction?.xid) yield transaction;
        }
      } while (await events.fill());
    } finally {
      await events.raw.close();
    }
  }
}
