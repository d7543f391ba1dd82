import { RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { readRow } from '@/server/changes/row';
import { movesKey } from './collapse';
import type { RowEdit, SqlConnection, Step, TableWriter } from './dialect';
import { absentValue, refusal, type TableChange } from './planner';

/**
 * Applies changes that a keyed table may have already: a whole row is written whether or not it is there, and a row
 * that is missing is no error.
 */
export class LenientWriter implements TableWriter {
  readonly shape: TableWriter['shape'];
  readonly ordering: TableWriter['ordering'];

  /** `replaceable` says that deleting a row and inserting it again loses nothing of the target's own. */
  constructor(
    readonly strict: TableWriter,
    readonly replaceable: boolean,
  ) {
    this.shape = strict.shape;
    this.ordering = strict.ordering;
  }

  /** The change as deletes, and as updates that keep their key. */
  restate(change: TableChange): TableChange[] {
    const { operation, newBytes, newRow } = change;
    const inserts = operation === RecordKind.Insert;
    if (!inserts && !movesKey(this.shape, change)) return [{ ...change, table: this }];
    const absent = readRow(newBytes, newRow).indexOf(undefined);
    if (absent >= 0) throw refusal(change, absentValue(this.shape, absent));
    if (!inserts && this.ordering !== 'none') {
      throw refusal(change, {
        message: 'it changes a key that triggers or foreign keys act on, and may have done so before.',
      });
    }
    const write = { ...change, table: this, operation: RecordKind.Update, oldBytes: newBytes, oldRow: newRow };
    return inserts ? [write] : [{ ...change, table: this, operation: RecordKind.Delete, newRow: NO_ROW }, write];
  }

  encode(step: Step) {
    if (step.operation === RecordKind.Truncate) return this.strict.encode(step);
    return async (connection: SqlConnection) => ((await this.#settle(connection, step)) ? step.edits.length : -1);
  }

  load(): Promise<void> {
    throw new Error('A load is never lenient.');
  }

  /** Returns false if an edit matched several rows. */
  async #settle(connection: SqlConnection, step: Step): Promise<boolean> {
    const { edits, columns } = step;
    const run = (operation: Step['operation']) => this.strict.encode({ ...step, operation })(connection);
    const whole =
      step.operation === RecordKind.Update && columns.length === this.shape.columns.length - this.shape.key.length;
    const replaces = whole && this.replaceable;
    const found = await run(replaces ? RecordKind.Delete : step.operation);
    if (found >= 0 && found <= edits.length) {
      if (whole && (replaces || found === 0)) return (await run(RecordKind.Insert)) === edits.length;
      if (!whole || found === edits.length) return true;
    }
    if (edits.length === 1) return false;
    // Some of the rows are missing, and halving finds which.
    const half = (edits: RowEdit[]) => this.#settle(connection, { ...step, edits });
    return (await half(edits.slice(0, edits.length >> 1))) && half(edits.slice(edits.length >> 1));
  }
}
