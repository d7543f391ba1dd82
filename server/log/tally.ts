import { type Block, isChange, readBoundary, readTimeMs, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import type { FileHeader, LogFileEntry } from './format';

interface TableTally {
  name: string;
  shapeRecord: Buffer;
  /** By operation: of the open UOW, and of the file's committed ones. */
  open: Float64Array;
  committed: Float64Array;
  inOpenUow: boolean;
}

/** Follows the blocks of a log to keep the present file's CDCT entry, which counts whole UOWs only. */
export class Tally {
  /** Changes in committed UOWs, over all files. */
  totalChanges = 0;
  #entry!: Omit<LogFileEntry, 'tables'>;
  readonly #cursor = new BlockCursor();
  readonly #tables: (TableTally | undefined)[] = [];
  readonly #inOpenUow: TableTally[] = [];
  #openChanges = 0;
  #begin: [bytes: Buffer, offset: number] | undefined;

  constructor(readonly onShape?: (shape: TableShape, position: Position) => void) {}

  /** Returns the Shape records that the new file must repeat. */
  startFile(header: FileHeader, bytes: number): Buffer {
    this.#entry = { ...header, bytes, end: header.start, changes: 0, uows: 0 };
    const tables = this.#tables.filter((table) => table !== undefined);
    for (const table of tables) table.committed.fill(0);
    return Buffer.concat(tables.map(({ shapeRecord }) => shapeRecord));
  }

  get changes(): number {
    return this.#entry.changes;
  }

  /** Counts the block, or only its start, up to the UOW that brings the file to `maxChanges`. Returns what it counted. */
  add(block: Block, maxChanges = Infinity): Block {
    const cursor = this.#cursor.open(block.bytes);
    let begin = -1;
    let lastCommit = -1;
    while (cursor.next()) {
      const { kind } = cursor;
      if (isChange(kind)) {
        const table = this.#tables[cursor.handle]!;
        table.open[kind]!++;
        this.#openChanges++;
        if (!table.inOpenUow) this.#inOpenUow.push(table);
        table.inOpenUow = true;
      } else if (kind === RecordKind.Begin) {
        begin = cursor.start;
      } else if (kind === RecordKind.Shape) {
        if (begin >= 0) this.#begin = [block.bytes, begin];
        this.#defineShape(cursor);
      } else if (kind === RecordKind.Commit) {
        lastCommit = cursor.start;
        this.#entry.firstCommitMs ??= readTimeMs(block.bytes, lastCommit);
        this.#commit();
        if (this.#entry.changes >= maxChanges) break;
      }
    }
    if (begin >= 0) this.#begin = [block.bytes, begin];
    if (lastCommit >= 0) this.#entry.lastCommitMs = readTimeMs(block.bytes, lastCommit);
    if (cursor.end === block.bytes.length) return block;
    return { bytes: block.bytes.subarray(0, cursor.end), end: readBoundary(block.bytes, lastCommit) };
  }

  /** Notes where in the file the block that `add` returned has ended. */
  placed({ end }: Block, fileBytes: number): void {
    if (!end) return;
    this.#entry.bytes = fileBytes;
    this.#entry.end = { position: end.position, restart: end.restart };
  }

  entry(): LogFileEntry {
    const counts = this.#tables.flatMap((table) => {
      const [, inserts = 0, updates = 0, deletes = 0, truncates = 0] = table?.committed ?? [];
      const any = table && inserts + updates + deletes + truncates > 0;
      return any ? [[table.name, { inserts, updates, deletes, truncates }] as const] : [];
    });
    return { ...this.#entry, tables: Object.fromEntries(counts) };
  }

  #defineShape({ bytes, start, end, handle, shape }: BlockCursor): void {
    const shapeRecord = Buffer.from(bytes.subarray(start, end));
    const name = qualifiedName(shape);
    const table = (this.#tables[handle] ??= {
      name,
      shapeRecord,
      open: new Float64Array(RecordKind.Truncate + 1),
      committed: new Float64Array(RecordKind.Truncate + 1),
      inOpenUow: false,
    });
    table.shapeRecord = shapeRecord;
    if (this.#begin) this.onShape?.(shape, readBoundary(...this.#begin).position);
  }

  #commit(): void {
    for (let table; (table = this.#inOpenUow.pop());) {
      for (let operation = RecordKind.Insert as number; operation <= RecordKind.Truncate; operation++) {
        table.committed[operation]! += table.open[operation]!;
        table.open[operation] = 0;
      }
      table.inOpenUow = false;
    }
    this.#entry.uows++;
    this.#entry.changes += this.#openChanges;
    this.totalChanges += this.#openChanges;
    this.#openChanges = 0;
  }
}
