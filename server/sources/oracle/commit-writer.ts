import { type Block, type Operation, RecordKind } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import { Unreadable } from '@/server/sources/driver/canonical';
import { ChangeWriter, writeHex } from '@/server/sources/driver/change-writer';
import { placed } from '@/server/sources/driver/faults';
import { effectOf } from './ddl';
import { type LobLocator, parseLobCalls } from './lob-calls';
import { LobChange } from './lob-change';
import { atScn, type MinedTable } from './mined-table';
import { Code } from './miner';
import { OtherLayout, type ParsedChange, type RedoParser } from './redo-parser';
import type { Commit } from './transactions';
import { isLobCall, type Piece } from './undo';

const OPERATIONS: Record<number, Operation> = {
  [Code.Insert]: RecordKind.Insert,
  [Code.Update]: RecordKind.Update,
  [Code.Delete]: RecordKind.Delete,
};

type Parsed = ParsedChange | ReturnType<typeof parseLobCalls>;

/** Parses committed transactions into UOWs. */
export class CommitWriter {
  readonly #writer = new ChangeWriter();
  readonly builder = this.#writer.builder;
  readonly #tables: MinedTable[];
  readonly #position = Buffer.alloc(16);
  readonly #restart: Buffer;
  #commit!: Commit;
  #begun = false;
  #time = { seconds: 0, us: 0n };
  #unfinished?: { table: MinedTable; change: LobChange };
  #locator?: { table: MinedTable; locator: LobLocator };

  /** `restart` is any restart token of this database. */
  constructor(tables: MinedTable[], restart: string) {
    this.#tables = tables;
    this.#restart = Buffer.from(restart, 'hex');
  }

  /** Yields the blocks that fill up. It awaits nothing for an ordinary row. */
  async *write(commits: Commit[]): AsyncGenerator<Block> {
    const { ready } = this.builder;
    for (const commit of commits) {
      const { position, scn, fault } = (this.#commit = commit);
      let table = this.#tables[fault?.table ?? 0]!;
      try {
        if (fault && position > table.captured.since) throw fault.error;
        if (fault) this.#refuseOthers(fault.error);
        for (const pieces of commit.changes.chunks()) {
          for (const piece of pieces) {
            table = this.#tables[piece.table]!;
            if (position <= table.captured.since) continue;
            if (piece.code === Code.Ddl) await this.#alter(table, piece);
            else {
              const parsed = parseIfLayoutFits(piece, table.parserAt(scn)) ?? (await this.#parseEarlier(table, piece));
              if (table.parser.hasLobs || this.#unfinished) await this.#addWithLobs(table, piece, parsed);
              else this.#add(table, OPERATIONS[piece.code]!, parsed as ParsedChange);
            }
            if (ready.length > 0) yield* ready.splice(0);
          }
        }
        if (this.#unfinished) await this.#finishLobs();
      } catch (error) {
        throw placed(error, table.captured, atScn(scn));
      }
      if (this.#begun) this.builder.commit(this.#restart);
      this.#begun = false;
      this.#locator = undefined;
    }
  }

  /** After one undo row could not be matched, the transaction's later ones were not applied either. */
  #refuseOthers(error: Unreadable): void {
    const { changes, position } = this.#commit;
    for (const pieces of changes.chunks()) {
      const other = pieces.find((piece) => position > this.#tables[piece.table]!.captured.since);
      if (other) throw placed(error, this.#tables[other.table]!.captured, atScn(this.#commit.scn));
    }
  }

  #add(
    table: MinedTable,
    operation: Operation,
    { before, after }: { before?: CellValue[]; after?: CellValue[] },
  ): void {
    if (!this.#begun) {
      const { position, resume, seconds, id, user } = this.#commit;
      if (seconds !== this.#time.seconds) this.#time = { seconds, us: BigInt(seconds * 1e6) };
      this.builder.begin(writeHex(this.#position, position), writeHex(this.#restart, resume), this.#time.us, id, user);
      this.#begun = true;
    }
    this.#writer.write(table.route, operation, before, after);
  }

  async #alter(table: MinedTable, { sql }: Piece): Promise<void> {
    const effect = effectOf(sql);
    await table.alter(effect);
    if (effect.kind !== 'truncate') return;
    // It has no columns to show whether the layout is still to come.
    if (!table.parserAt(this.#commit.scn).proven) await table.rewind(this.#commit.scn);
    this.#add(table, RecordKind.Truncate, {});
  }

  async #parseEarlier(table: MinedTable, piece: Piece): Promise<Parsed> {
    await table.rewind(this.#commit.scn);
    return parse(piece, table.parserAt(this.#commit.scn));
  }

  async #addWithLobs(table: MinedTable, piece: Piece, parsed: Parsed): Promise<void> {
    const changeOf = (row: CellValue[]) =>
      this.#unfinished?.table === table && this.#unfinished.change.isOf(row) ? this.#unfinished.change : undefined;
    const start = async (change: LobChange) => {
      await this.#finishLobs();
      return (this.#unfinished = { table, change }).change;
    };
    if ('edits' in parsed) {
      if (parsed.locator) this.#locator = { table, locator: parsed.locator };
      if (this.#locator?.table !== table) throw new Unreadable('a LOB is written without its row being named');
      const { locator } = this.#locator;
      (changeOf(locator.row) ?? (await start(LobChange.around(locator, table.isLob)))).edit(locator, parsed.edits);
      return;
    }
    const continued = parsed.onlyLobs && changeOf(parsed.before!);
    if (continued) continued.setLobs(parsed.after!);
    else await start(new LobChange(OPERATIONS[piece.code]!, parsed, table.isLob));
    if (!table.parser.hasLobs) await this.#finishLobs();
  }

  async #finishLobs(): Promise<void> {
    if (!this.#unfinished) return;
    const { table, change } = this.#unfinished;
    this.#unfinished = undefined;
    const { scn } = this.#commit;
    try {
      for (const { slot, terms } of change.finish()) change.after![slot] = await table.lobAt(scn, slot, terms);
    } catch (error) {
      throw placed(error, table.captured, atScn(scn));
    }
    this.#add(table, change.operation, change);
  }
}

function parse(piece: Piece, parser: RedoParser): Parsed {
  if (piece.code === Code.Insert) return parser.insert(piece.sql);
  if (piece.code === Code.Update) return parser.update(piece.sql);
  if (piece.code === Code.Delete) return parser.delete(piece.sql);
  if (!isLobCall(piece)) throw new Unreadable('LogMiner marks the change as unsupported');
  if (parser.hasLobs) return parseLobCalls(piece.sql, parser);
  throw new OtherLayout('the redo writes a LOB, and the table has none');
}

function parseIfLayoutFits(piece: Piece, parser: RedoParser): Parsed | undefined {
  try {
    return parse(piece, parser);
  } catch (error) {
    if (error instanceof OtherLayout && !parser.proven) return undefined;
    throw error;
  }
}
