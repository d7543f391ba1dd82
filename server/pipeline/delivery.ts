import { type Block, isChange, readBoundary, RECORD_HEADER_BYTES, RecordKind } from '@/server/changes/block';
import { BlockCursor, type Uow } from '@/server/changes/block-cursor';
import { readUint32 } from '@/server/changes/byte-writer';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Position, splitToken } from '@/server/changes/token';
import { type CompiledMapping, compileMapping } from '@/server/mapping/extraction-map';
import { BlockRewriter } from './block-rewriter';
import type { Ledger } from './ledger';
import type { ExtractedTable } from './specs';

/** A block for the target. It has no bytes if it only says how far the stream has come. */
export interface Parcel extends Block {
  changes: number;
  /** A table's shape changes in its first UOW. What came before should be committed, in case the target refuses it. */
  reshapes: boolean;
}

interface Route {
  source: TableShape;
  table: ExtractedTable;
  /** Set until the stream has passed what the target already has. */
  delivered?: { position: Position; index: number };
  /** Compiled for the first change that is delivered, since older shapes need not fit. */
  mapping?: CompiledMapping;
}

/** Turns a stream into what one application's target lacks: its own tables, mapped, and nothing twice. */
export class Delivery {
  readonly #ledger: Ledger;
  readonly #tables: Map<string, ExtractedTable>;
  readonly #cursor = new BlockCursor();
  readonly #rewriter = new BlockRewriter();
  /** By handle, which can stand for another table in the next log file. */
  readonly #routes: (Route | undefined)[] = [];
  readonly #lastShapes = new Map<ExtractedTable, TableShape>();
  /** Stays on the open UOW's Begin, which is passed on only with its first delivered change. */
  readonly #begin = new BlockCursor();
  #begun = false;
  #uow?: Uow;
  #reshapes = false;

  constructor(tables: ExtractedTable[], ledger: Ledger) {
    this.#ledger = ledger;
    this.#tables = new Map(tables.map((table) => [qualifiedName(table.shape), table]));
  }

  *select(block: Block): Generator<Parcel> {
    for (const part of splitBeforeShapes(block)) yield this.#parcel(part);
  }

  #parcel({ bytes, end, backlog }: Block): Parcel {
    const [cursor, begin, rewriter] = [this.#cursor.open(bytes), this.#begin, this.#rewriter];
    let changes = 0;
    let lastKept = -1;
    this.#reshapes = false;
    while (cursor.next()) {
      const { kind } = cursor;
      if (isChange(kind)) {
        if (this.#deliver(cursor)) changes++;
      } else if (kind === RecordKind.Begin) {
        begin.bytes = bytes;
        begin.start = cursor.start;
        begin.end = cursor.end;
        this.#uow = undefined;
      } else if (kind === RecordKind.Shape) {
        this.#route(cursor);
      } else if (kind === RecordKind.Commit && this.#begun) {
        this.#begun = false;
        rewriter.keep(bytes, (lastKept = cursor.start), cursor.end);
      }
    }
    const facts = { backlog, changes, reshapes: this.#reshapes };
    if (!end || rewriter.length === 0) return { ...rewriter.take(), end, ...facts };
    if (lastKept !== end.offset) rewriter.progress(bytes, end.offset, bytes.length);
    return { ...rewriter.take(bytes.length - end.offset), ...facts };
  }

  #route({ handle, shape }: BlockCursor): void {
    if (this.#routes[handle]?.source === shape) return;
    const name = qualifiedName(shape);
    const table = this.#tables.get(name);
    this.#routes[handle] = table && { source: shape, table, delivered: splitToken(this.#ledger.delivered(name)) };
  }

  #deliver(cursor: BlockCursor): boolean {
    const route = this.#routes[cursor.handle];
    if (!route) return false;
    if (route.delivered) {
      const [{ position }, last] = [this.#openUow(), route.delivered];
      if (position < last.position || (position === last.position && cursor.index <= last.index)) return false;
      route.delivered = undefined;
    }
    if (!this.#begun) this.#rewriter.keep(this.#begin.bytes, this.#begin.start, this.#begin.end);
    this.#begun = true;
    route.mapping ??= this.#announce(cursor.handle, route);
    this.#rewriter.change(cursor, route.mapping.writeRow, this.#openUow);
    return true;
  }

  #announce(handle: number, { source, table }: Route): CompiledMapping {
    const mapping = compileMapping(source, table);
    this.#reshapes ||= (this.#lastShapes.get(table) ?? source) !== source || !this.#ledger.knows(mapping.shape);
    this.#lastShapes.set(table, source);
    this.#ledger.admit(mapping.shape);
    this.#rewriter.shape(handle, mapping.shape);
    return mapping;
  }

  readonly #openUow = (): Uow => (this.#uow ??= this.#begin.readUow());
}

/** Cuts a block so that each UOW with a Shape in it comes first in its part. */
function* splitBeforeShapes(block: Block): Generator<Block> {
  const { bytes, end } = block;
  let [partStart, boundary, boundaryEnd] = [0, 0, 0];
  for (let at = 0, next; end && at < bytes.length; at = next) {
    const kind = bytes[at];
    next = at + RECORD_HEADER_BYTES + readUint32(bytes, at + 1);
    if (kind === RecordKind.Commit || kind === RecordKind.Progress) {
      boundary = at;
      boundaryEnd = next;
    } else if (kind === RecordKind.Shape && boundaryEnd > partStart) {
      const part = bytes.subarray(partStart, boundaryEnd);
      yield { bytes: part, end: readBoundary(part, boundary - partStart), backlog: true };
      partStart = boundaryEnd;
    }
  }
  yield partStart === 0
    ? block
    : { ...block, bytes: bytes.subarray(partStart), end: { ...end!, offset: end!.offset - partStart } };
}
