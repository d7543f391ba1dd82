import { type Block, isChange, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { cellOffsets, locateCells } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { ChangeOrigin } from '@/server/mapping/change-origin';
import type { FileOptions } from '@/server/schemas/file-options';
import { Event, type Message } from '@/server/targets/formats/template';
import { fileFormat, type FileFormat } from './file-format';
import { dataPath, numberOf } from './location';
import type { FileEntry } from './manifest';
import { TableFile } from './table-file';

const CHUNK_BYTES = 512 << 10;
/** Over all tables. */
const HELD_BYTES = 8 << 20;

interface Table {
  shape: TableShape;
  /** A file has one set of columns. */
  columnsJson: string;
  format: FileFormat;
  rowCells: Int32Array;
  beforeCells: Int32Array;
  file?: TableFile;
  loadedRows: number;
}

/** Turns blocks into each table's files, whose bytes it hands to `append` in order. */
export class FileSet {
  readonly #tables = new Map<string, Table>();
  readonly #byShape = new WeakMap<TableShape, Table>();
  readonly #open = new Set<Table>();
  readonly #closed: FileEntry[] = [];
  readonly #stream = new BlockCursor();
  readonly #origin = new ChangeOrigin();
  readonly #message: Message = {
    event: Event.Insert,
    origin: this.#origin,
    bytes: Buffer.alloc(0),
    row: undefined,
    before: undefined,
  };

  constructor(
    readonly options: FileOptions,
    /** That of the last file. Numbers run across all tables. */
    public lastNumber: number,
    readonly append: (path: string, bytes: Buffer) => void,
  ) {}

  /** A table that is replaced starts with a truncate, which tells consumers to discard what they have. */
  startLoad(replaced: TableShape[], snapshot: Checkpoint): void {
    this.#origin.beginDecoded({ ...snapshot, id: '', user: '', commitTimeUs: BigInt(Date.now()) * 1000n });
    this.#origin.moveTo(0);
    Object.assign(this.#message, { event: Event.Truncate, row: undefined, before: undefined });
    for (const shape of replaced) this.#add(this.#tableOf(shape));
  }

  /** Each snapshot part has a cursor of its own. */
  write({ bytes }: Block, loadCursor?: BlockCursor): void {
    const cursor = (loadCursor ?? this.#stream).open(bytes);
    const message = this.#message;
    message.bytes = bytes;
    while (cursor.next()) {
      const { kind, before, after } = cursor;
      if (kind === RecordKind.Begin) this.#origin.begin(bytes, cursor.start);
      if (!isChange(kind)) continue;
      const table = this.#tableOf(cursor.shape);
      const row = after === NO_ROW ? before : after;
      message.event = loadCursor ? Event.Load : kind;
      message.row = row === NO_ROW ? undefined : table.rowCells;
      message.before = before === NO_ROW || after === NO_ROW ? undefined : table.beforeCells;
      if (message.row) locateCells(bytes, row, message.row);
      if (message.before) locateCells(bytes, before, message.before);
      this.#origin.moveTo(loadCursor ? ++table.loadedRows : cursor.index);
      this.#add(table);
    }
    const files = [...this.#open].map(({ file }) => file!);
    if (files.reduce((sum, file) => sum + file.bytesHeld, 0) < HELD_BYTES) return;
    for (const file of files) this.#flush(file, true);
  }

  /** Ends every open file, and returns all that have ended since the last call, in the order of their numbers. */
  closeAll(): FileEntry[] {
    for (const table of this.#open) this.#close(table);
    return this.#closed.splice(0).sort((a, b) => numberOf(a.path) - numberOf(b.path));
  }

  #add(table: Table): void {
    const file = table.file ?? this.#startFile(table);
    file.add(this.#message);
    if (file.bytes >= this.options.fileMegabytes * 2 ** 20) this.#close(table);
    else if (file.bytesHeld >= CHUNK_BYTES) this.#flush(file, this.#open.size * CHUNK_BYTES > HELD_BYTES);
  }

  #startFile(table: Table): TableFile {
    const { shape, format } = table;
    this.#open.add(table);
    return (table.file = new TableFile(dataPath(shape, ++this.lastNumber, this.options.format), shape, format));
  }

  #flush(file: TableFile, release: boolean): void {
    if (file.bytesHeld > 0) this.append(file.path, file.take(release));
  }

  #close(table: Table): void {
    if (!table.file) return;
    this.#flush(table.file, false);
    this.#closed.push(table.file.entry());
    this.#open.delete(table);
    table.file = undefined;
  }

  #tableOf(shape: TableShape): Table {
    const known = this.#byShape.get(shape);
    // A table can return to an earlier shape, whose file must not go on after later ones.
    if (known?.file) return known;
    const [name, columnsJson] = [qualifiedName(shape), JSON.stringify(shape.columns)];
    let table = this.#tables.get(name);
    if (table?.columnsJson !== columnsJson) {
      if (table) this.#close(table);
      const [rowCells, beforeCells] = [cellOffsets(shape.columns.length), cellOffsets(shape.columns.length)];
      table = { shape, columnsJson, format: fileFormat(shape, this.options), rowCells, beforeCells, loadedRows: 0 };
      this.#tables.set(name, table);
    }
    this.#byShape.set(shape, table);
    return table;
  }
}
