import type { Position } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { Unreadable } from '@/server/sources/driver/canonical';
import { gap } from '@/server/sources/gap';
import { type ChangeStack, TransactionBuffer } from '@/server/sources/spill/transaction-buffer';
import type { MinedTable } from './mined-table';
import { Code, type MinedRow } from './miner';
import { earlier, type Scn, valueOf } from './positions';
import { type Piece, undo } from './undo';

/** In place of the sequence number, on some undo and rollback rows. */
const UNKNOWN_SEQUENCE = 0xffff_ffff;
const PIECE_OVERHEAD_BYTES = 160;

interface Transaction {
  sequence: number;
  start: Scn;
  changes: ChangeStack<Piece> | undefined;
  /** Matters only if the transaction commits and is delivered. */
  fault?: { table: number; error: Unreadable };
}

export interface Commit extends Pick<Transaction, 'start' | 'fault'> {
  changes: ChangeStack<Piece>;
  scn: Scn;
  position: Position;
  id: string;
  user: string;
  seconds: number;
  /** Mining from here finds this transaction and every later one whole. */
  resume: Scn;
}

/** Sorts mined rows into their transactions, and gives the committed ones in the order of their positions. */
export class Transactions {
  /** For the owner to remove, and to close the changes of. */
  readonly committed: Commit[] = [];
  /** The source's clock at the last commit. */
  seconds = 0;
  readonly #buffer: TransactionBuffer<Piece>;
  readonly #tables = new Map<string, Map<string, MinedTable>>();
  /**
   * By undo segment and slot, which one transaction holds at a time; oldest first. Those with no captured change are
   * here too, so that a restart token holds for tables that are added later.
   */
  readonly #open = new Map<number, Transaction>();
  #tied: Commit[] = [];
  #lastCommit: Scn = '';

  constructor(tables: MinedTable[], memoryBytes?: number) {
    this.#buffer = new TransactionBuffer(({ sql }) => PIECE_OVERHEAD_BYTES + sql.length, memoryBytes);
    for (const table of tables) {
      const { schema, name } = table.captured;
      this.#tables.set(schema, (this.#tables.get(schema) ?? new Map<string, MinedTable>()).set(name, table));
    }
  }

  get oldestStart(): Scn | undefined {
    return this.#open.size === 0 ? undefined : this.#open.values().next().value!.start;
  }

  add(row: MinedRow): void {
    // By index, since array destructuring runs an iterator.
    const {
      0: scn,
      3: sql,
      4: code,
      5: undoSegment,
      6: slot,
      7: sequence,
      8: owner,
      9: name,
      10: rowId,
      11: isUndo,
    } = row;
    if (this.#tied.length > 0 && scn > this.#lastCommit) this.settle();
    if (code === Code.MissingScn) throw gap(`LogMiner reports redo missing at SCN ${valueOf(scn)}.`);
    const key = undoSegment * 0x1_0000 + slot;
    let transaction = this.#open.get(key);
    if (transaction && sequence !== transaction.sequence && sequence !== UNKNOWN_SEQUENCE) {
      if (transaction.sequence === UNKNOWN_SEQUENCE) transaction.sequence = sequence;
      else transaction = this.#abandon(key, transaction, scn);
    }

    if (code === Code.Commit || code === Code.Rollback) {
      this.#open.delete(key);
      this.seconds = row[12] ?? this.seconds;
      if (code === Code.Rollback) transaction?.changes?.close();
      else if (transaction?.changes) this.#commit(transaction, row);
      return;
    }
    // A START with no id never ends.
    if (code === Code.Start && key === 0 && sequence === 0) return;
    if (!transaction) this.#open.set(key, (transaction = { sequence, start: scn, changes: undefined }));
    const table = code === Code.Start ? undefined : this.#tables.get(owner!)?.get(name!);
    if (!table || (code === Code.LobLocator && !sql)) return;
    const changes = (transaction.changes ??= this.#buffer.open());
    const piece = { table: table.route.handle, code, rowId: rowId ?? '', sql: sql ?? '' };
    if (isUndo !== 1) return changes.push(piece);
    try {
      if (!transaction.fault) undo(changes, piece, table.parser);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      transaction.fault = { table: piece.table, error };
    }
  }

  /** Releases the commits of the last SCN, once no more can share it. */
  settle(): void {
    const tied = this.#tied;
    if (tied.length === 0) return;
    this.#tied = [];
    let resume = earlier(this.#lastCommit, this.oldestStart);
    for (const { start } of tied) resume = earlier(resume, start);
    if (tied.length > 1) tied.sort((a, b) => (a.position < b.position ? -1 : 1));
    for (const commit of tied) {
      commit.resume = resume;
      this.committed.push(commit);
    }
  }

  /** Forgets transactions that changed nothing of ours and that the server no longer has, though they left no end. */
  forgetBefore(oldest: Scn): void {
    for (const [key, { start, changes }] of this.#open) if (start < oldest && !changes) this.#open.delete(key);
  }

  close(): void {
    this.#buffer.close();
  }

  #commit({ changes, start, fault, sequence }: Transaction, row: MinedRow): void {
    const { 0: scn, 5: undoSegment, 6: slot } = row;
    if (scn < this.#lastCommit) {
      throw new TailraceError('damaged-log', `LogMiner gave the commit at SCN ${valueOf(scn)} after a later one.`);
    }
    this.#lastCommit = scn;
    const position = scn + hexWord(undoSegment) + hexWord(slot) + hexWord(sequence >>> 16) + hexWord(sequence);
    const id = `${undoSegment}.${slot}.${sequence}`;
    const user = row[13] === 'UNKNOWN' ? '' : (row[13] ?? '');
    this.#tied.push({ changes: changes!, start, fault, scn, position, id, user, seconds: this.seconds, resume: start });
  }

  #abandon(key: number, { changes, start }: Transaction, scn: Scn): undefined {
    if (changes?.top()) {
      throw gap(
        `A transaction from SCN ${valueOf(start)} had ended by ${valueOf(scn)}, but the redo does not say how.`,
      );
    }
    changes?.close();
    this.#open.delete(key);
    return undefined;
  }
}

const HEX_BYTES = Array.from({ length: 256 }, (_, byte) => byte.toString(16).toUpperCase().padStart(2, '0'));
const hexWord = (value: number) => HEX_BYTES[(value >>> 8) & 0xff]! + HEX_BYTES[value & 0xff]!;
