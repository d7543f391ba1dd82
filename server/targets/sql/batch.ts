import { isChange, readBoundary, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import type { TableShape } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { noteGarbage } from '@/server/garbage';
import type { ApplicationState } from '@/server/targets/target';
import type { RowEdit } from './dialect';
import { isRefusal, type TableChange } from './planner';
import type { RowGuard } from './row-guard';
import type { Route } from './tables';

/** Changes are collapsed this many at a time. One such batch runs while the next is gathered. */
const BATCH_BYTES = 4 << 20;
const BATCH_CHANGES = 40_000;
const CHANGE_OBJECT_BYTES = 100;

/** Gathers the changes in a stream's blocks, each with the writer that is to apply it. */
export class Batch {
  /** Whether a change with a value that the target cannot hold is passed on as refused. */
  parks = false;
  #bytes = 0;
  #changes: TableChange[] = [];
  readonly #cursor = new BlockCursor();
  #tables?: ApplicationState['tables'];
  /** By qualified source name, the last position whose changes the table may have already. */
  readonly #lenientUntil = new Map<string, Position>();
  /** The open UOW's Begin. Its position is read only when a table is lenient. */
  #begin = { bytes: this.#cursor.bytes, start: 0, position: '' };

  constructor(
    readonly routes: WeakMap<TableShape, Route>,
    readonly findRoute: (shape: TableShape) => Promise<Route>,
  ) {}

  recall({ tables }: ApplicationState): void {
    if (tables === this.#tables) return;
    this.#tables = tables;
    this.#lenientUntil.clear();
    for (const [name, { lenientUntil }] of Object.entries(tables)) {
      if (lenientUntil !== undefined) this.#lenientUntil.set(name, lenientUntil);
    }
  }

  async add(bytes: Buffer): Promise<void> {
    const cursor = this.#cursor.open(bytes);
    for (this.#bytes += bytes.length; cursor.next();) {
      if (cursor.kind === RecordKind.Begin) this.#begin = { bytes, start: cursor.start, position: '' };
      if (!isChange(cursor.kind)) continue;
      const route = this.routes.get(cursor.shape) ?? (await this.findRoute(cursor.shape));
      const change = changeAt(cursor, route);
      const lenient = cursor.shape.upserts || (this.#lenientUntil.size > 0 && this.#isLenient(route));
      try {
        if (route.guard) inspect(change, route.guard);
        if (lenient) this.#changes.push(...route.lenient.restate(change));
        else this.#changes.push(change);
      } catch (error) {
        if (!this.parks || !isRefusal(error)) throw error;
        this.#changes.push({ ...change, table: lenient ? route.lenient : route.writer, refused: error });
      }
    }
  }

  get full(): boolean {
    return this.#bytes >= BATCH_BYTES || this.#changes.length >= BATCH_CHANGES;
  }

  take(): TableChange[] {
    const changes = this.#changes;
    noteGarbage(this.#bytes + changes.length * CHANGE_OBJECT_BYTES);
    this.#changes = [];
    this.#bytes = 0;
    return changes;
  }

  #isLenient({ name, writer }: Route): boolean {
    const [until, begin] = [this.#lenientUntil.get(name), this.#begin];
    if (until === undefined || writer.shape.key.length === 0) return false;
    begin.position ||= readBoundary(begin.bytes, begin.start).position;
    if (begin.position > until) this.#lenientUntil.delete(name);
    return begin.position <= until;
  }
}

function changeAt({ kind, bytes, before, after }: BlockCursor, { writer }: Route): TableChange {
  return {
    operation: kind as TableChange['operation'],
    oldBytes: bytes,
    oldRow: kind === RecordKind.Update && before === NO_ROW ? after : before,
    newBytes: bytes,
    newRow: after,
    movesKey: false,
    table: writer,
  };
}

/** Puts in the values that the user's policies call for. Throws, having changed nothing, for one that is refused. */
function inspect(edit: RowEdit, guard: RowGuard): void {
  const oneRow = edit.oldBytes === edit.newBytes && edit.oldRow === edit.newRow;
  const newBytes = edit.newRow !== NO_ROW && guard.inspect(edit.newBytes, edit.newRow);
  const oldBytes = oneRow ? newBytes : edit.oldRow !== NO_ROW && guard.inspect(edit.oldBytes, edit.oldRow, true);
  if (newBytes) Object.assign(edit, { newBytes, newRow: 0 });
  if (oldBytes) Object.assign(edit, { oldBytes, oldRow: 0 });
}

export function guarded(edit: RowEdit, { writer, guard }: Route): TableChange {
  const change = { ...edit, table: writer };
  if (guard) inspect(change, guard);
  return change;
}
