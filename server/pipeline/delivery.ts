import { type Block, isChange, readBoundary, readTimeMs, RecordKind } from '@/server/changes/block';
import { BlockCursor, type Uow } from '@/server/changes/block-cursor';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Position, type RestartTokens, sequenceToken, splitToken } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { type CompiledMapping, compileMapping, type TableMapping } from '@/server/mapping/extraction-map';
import type { RunSettings } from '@/server/schemas/run-settings';
import { BlockRewriter } from './block-rewriter';
import type { Ledger } from './ledger';
import type { Limits } from './limits';
import { splitBeforeShapes } from './split-block';
import type { ExtractedTable } from './specs';

/** A block for the target. It has no bytes if it only says how far the stream has come. */
export interface Parcel extends Block {
  changes: number;
  /** A table's shape changes in its first UOW. What came before should be committed, in case the target refuses it. */
  reshapes: boolean;
  /** The user's limits call for a commit after it. */
  commits?: boolean;
  /** They call for one although its UOW is open, with these tables' tokens. */
  splitAt?: Map<string, RestartTokens>;
}

interface Route {
  source: TableShape;
  table: ExtractedTable;
  /** Set until the stream has passed what the target already has. */
  delivered?: { position: Position; index: number };
  /** Compiled for the first change that is delivered, since older shapes need not fit. */
  mapping?: CompiledMapping;
  announced?: boolean;
}

/** The mapping by which an application delivers rows of this shape. */
export function compileDelivery(shape: TableShape, mapping: TableMapping, { imageType }: RunSettings): CompiledMapping {
  if (imageType === 'ai' || shape.fullImages) return compileMapping(shape, mapping, imageType === 'ba');
  throw new TailraceError(
    'shape-mismatch',
    `imageType ba needs whole old rows, and those of ${qualifiedName(shape)} are not logged.`,
    'Give its group `images: both` and, in PostgreSQL, the table `replicaIdentity: full`.',
  );
}

/** Turns a stream into what one application's target lacks: its own tables, mapped, and nothing twice. */
export class Delivery {
  /** Whether the stream is inside a UOW. */
  inUow = false;
  readonly #settings: RunSettings;
  readonly #ledger: Ledger;
  readonly #limits: Limits;
  readonly #tables: Map<string, ExtractedTable>;
  readonly #cursor = new BlockCursor();
  readonly #rewriter = new BlockRewriter();
  /** By handle, which can stand for another table in the next log file. */
  readonly #routes: (Route | undefined)[] = [];
  #eventHandle = -1;
  readonly #lastShapes = new Map<ExtractedTable, TableShape>();
  /** Stays on the open UOW's Begin, which is passed on only with its first delivered change. */
  readonly #begin = new BlockCursor();
  #begun = false;
  #uow?: Uow;
  /** Where UOWs may be split: the index of each table's last delivered change in the open one. */
  readonly #indexes?: Map<TableShape, number>;
  #reshapes = false;

  constructor(tables: ExtractedTable[], settings: RunSettings, ledger: Ledger, limits: Limits) {
    this.#settings = settings;
    this.#ledger = ledger;
    this.#limits = limits;
    this.#tables = new Map(tables.map((table) => [qualifiedName(table.shape), table]));
    if (limits.splitsUows) this.#indexes = new Map();
  }

  /** Each parcel must be written before the next is asked for. Once a limit is reached, the rest is left. */
  *select(block: Block): Generator<Parcel> {
    for (const { bytes, backlog } of splitBeforeShapes(block)) {
      for (this.#cursor.open(bytes); this.#cursor.end < bytes.length && !this.finished;) yield this.#parcel(backlog);
    }
  }

  get finished(): boolean {
    return this.#limits.reached && !this.inUow;
  }

  /** Reads on to the end of the block, or to where a limit acts. */
  #parcel(backlog: boolean | undefined): Parcel {
    const [cursor, limits] = [this.#cursor, this.#limits];
    const { bytes } = cursor;
    let [changes, boundary, boundaryEnd, boundaryKept, commits] = [0, -1, 0, false, false];
    this.#reshapes = false;
    while (cursor.next()) {
      const { kind } = cursor;
      if (isChange(kind)) {
        if (cursor.handle === this.#eventHandle)
          limits.reached ||= this.#openUow().position > this.#ledger.state.checkpoint.position;
        if (!this.#deliver(cursor)) continue;
        changes++;
        if (limits.countRow())
          return {
            ...this.#rewriter.take(),
            backlog: true,
            changes,
            reshapes: this.#reshapes,
            splitAt: this.#splitTokens(),
          };
      } else if (kind === RecordKind.Shape) {
        this.#route(cursor);
      } else if (kind === RecordKind.Begin) {
        if (limits.endsBefore(readTimeMs(bytes, cursor.start))) break;
        this.#beginUow(cursor);
      } else {
        boundary = cursor.start;
        boundaryEnd = cursor.end;
        boundaryKept = this.#begun;
        this.inUow = this.#begun = false;
        if (boundaryKept) this.#rewriter.keep(bytes, boundary, boundaryEnd);
        commits = boundaryKept && limits.countUow();
        // A parcel that may end inside a UOW must hold no other.
        if (limits.endsBefore(readTimeMs(bytes, boundary)) || commits || this.#indexes) break;
      }
    }
    const facts = { backlog: backlog || cursor.end < bytes.length, changes, reshapes: this.#reshapes, commits };
    if (boundary < 0) return { ...this.#rewriter.take(), ...facts };
    if (this.#rewriter.length === 0) return { ...this.#rewriter.take(), end: readBoundary(bytes, boundary), ...facts };
    if (!boundaryKept) this.#rewriter.progress(bytes, boundary, boundaryEnd);
    return { ...this.#rewriter.take(boundaryEnd - boundary), ...facts };
  }

  #beginUow({ bytes, start, end }: BlockCursor): void {
    const begin = this.#begin;
    begin.bytes = bytes;
    begin.start = start;
    begin.end = end;
    this.#uow = undefined;
    this.#indexes?.clear();
    this.inUow = true;
  }

  #route({ handle, shape }: BlockCursor): void {
    if (this.#routes[handle]?.source === shape) return;
    const name = qualifiedName(shape);
    const table = this.#tables.get(name);
    if (name === this.#settings.eventTable) this.#eventHandle = handle;
    else if (handle === this.#eventHandle) this.#eventHandle = -1;
    if (table) this.#ledger.note(shape, table);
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
    const { mapper, shape } = (route.mapping ??= compileDelivery(route.source, route.table, this.#settings));
    if (mapper && !mapper.accept(cursor)) return false;
    if (!this.#begun) this.#rewriter.keep(this.#begin.bytes, this.#begin.start, this.#begin.end);
    this.#begun = true;
    if (!route.announced) this.#announce(cursor.handle, route, shape);
    this.#rewriter.change(cursor, mapper, this.#openUow);
    this.#indexes?.set(route.source, cursor.index);
    return true;
  }

  #announce(handle: number, route: Route, mapped: TableShape): void {
    const { source, table } = route;
    route.announced = true;
    this.#reshapes ||= (this.#lastShapes.get(table) ?? source) !== source || !this.#ledger.knows(mapped);
    this.#lastShapes.set(table, source);
    this.#rewriter.shape(handle, this.#ledger.admit(mapped, this.#openUow().position, table));
  }

  #splitTokens(): Map<string, RestartTokens> {
    const { position, restart } = this.#openUow();
    const byIndex = [...this.#indexes!].sort(([, a], [, b]) => a - b);
    return new Map(
      byIndex.map(([shape, index]) => [qualifiedName(shape), { sequence: sequenceToken(position, index), restart }]),
    );
  }

  readonly #openUow = (): Uow => (this.#uow ??= this.#begin.readUow());
}
