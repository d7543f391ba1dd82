import { RecordKind } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import type { Position } from '@/server/changes/token';
import { bracket, lsnOf, selectLsn } from '@/server/databases/sqlserver/catalog';
import type { Change, Feed, Range } from '@/server/sources/change-tables/method';
import { Pager } from '@/server/sources/change-tables/pages';
import { Unreadable } from '@/server/sources/driver/canonical';
import type { Route } from '@/server/sources/driver/change-writer';
import { placed } from '@/server/sources/driver/faults';
import type { Cell, Sessions } from '@/server/sources/driver/session';
import { RowReader } from '@/server/sources/driver/tables';
import type { CapturedColumn } from './instances';

const [LSN, COMMAND, SEQUENCE, OPERATION] = ['start_lsn', 'command_id', 'seqval', 'operation'].map(
  (name) => `c.[__$${name}]`,
);
const [DELETE, INSERT, OLD_ROW, NEW_ROW] = [1, 2, 3, 4];

type Head = [commit: Position, command: number, sequence: Buffer, operation: number, mask: Buffer];
const HEAD_CELLS = 5;

/** The mask counts from its last byte. */
export function isChanged(mask: Buffer, ordinal: number): boolean {
  return ((mask[mask.length - 1 - ((ordinal - 1) >> 3)] ?? 0) & (1 << ((ordinal - 1) & 7))) !== 0;
}

/** Reads one change table. Microsoft's function over it lacks `__$command_id`, without which the order is wrong. */
export class ChangeTable {
  readonly #reader: RowReader;
  readonly #pager: Pager;
  readonly #select: string;

  constructor(
    readonly sessions: Sessions,
    instance: string,
    readonly route: Route,
    readonly columns: CapturedColumn[],
    tableCount: number,
  ) {
    this.#reader = new RowReader(route.shape, columns, (name) => `c.${bracket(name)}`);
    this.#pager = new Pager(tableCount);
    this.#select = `SELECT TOP (@limit) ${selectLsn(LSN!)}, ${COMMAND}, ${SEQUENCE}, ${OPERATION}, c.[__$update_mask], ${this.#reader.list}
      FROM cdc.${bracket(`${instance}_CT`)} c`;
  }

  async *read({ after, through }: Range): Feed {
    const page = (where: string, values: Record<string, number | Buffer>) =>
      this.sessions.page(
        `${this.#select} WHERE ${where} ORDER BY ${LSN}, ${COMMAND}, ${SEQUENCE}, ${OPERATION}`,
        values,
      );
    const pages = this.#pager.read(after, {
      beyond: (commit, limit) =>
        page(`${LSN} > @after AND ${LSN} <= @through`, { limit, after: lsnOf(commit), through: lsnOf(through) }),
      within(last, limit) {
        const [commit, command, sequence, operation] = last as Head;
        return page(
          `${LSN} = @commit AND ${COMMAND} >= @command AND (${COMMAND} > @command OR ${SEQUENCE} > @sequence
             OR ${SEQUENCE} = @sequence AND ${OPERATION} > @operation)`,
          { limit, commit: lsnOf(commit), command, sequence, operation },
        );
      },
    });
    let oldRow: Cell[] | undefined;
    let commit = after;
    try {
      for await (const rows of pages) {
        const changes: Change[] = [];
        for (const row of rows) {
          commit = row[0] as Position;
          if (row[3] === OLD_ROW && !oldRow) oldRow = row;
          else {
            changes.push(this.#change(row, oldRow));
            oldRow = undefined;
          }
        }
        yield changes;
      }
      if (oldRow) throw unpaired();
    } catch (error) {
      throw placed(error, this.route.shape, `at LSN ${commit}`);
    }
  }

  #change(row: Cell[], oldRow: Cell[] | undefined): Change {
    const { 0: commit, 1: order, 3: code, 4: mask } = row as Head;
    const { route } = this;
    if (order === null) throw new Unreadable('it has no __$command_id');
    const values = this.#reader.read(row, HEAD_CELLS);
    if (code === INSERT && !oldRow) {
      return { commit, order, route, operation: RecordKind.Insert, before: undefined, after: values };
    }
    if (code === DELETE && !oldRow) {
      return {
        commit,
        order,
        route,
        operation: RecordKind.Delete,
        before: this.#markUnlogged(values),
        after: undefined,
      };
    }
    if (code !== NEW_ROW || oldRow?.[0] !== commit || oldRow[1] !== order) throw unpaired();
    const before = this.#markUnlogged(this.#reader.read(oldRow, HEAD_CELLS));
    for (let at = 0; at < values.length; at++) {
      if (values[at] !== null && before[at] != null) continue;
      const { ordinal, nullable, oldIfChanged, lacksOldValue } = this.columns[at]!;
      if (isChanged(mask, ordinal)) continue;
      // A row that is older than a NOT NULL column shows NULL for it.
      if (values[at] === null && (!nullable || lacksOldValue)) values[at] = undefined;
      if (oldIfChanged) before[at] = values[at];
    }
    return { commit, order, route, operation: RecordKind.Update, before, after: values };
  }

  /** In an old row, NULL also stands for a value that was not logged. */
  #markUnlogged(before: CellValue[]): CellValue[] {
    for (let at = 0; at < before.length; at++) {
      if (before[at] === null && (this.columns[at]!.lacksOldValue || !this.columns[at]!.nullable))
        before[at] = undefined;
    }
    return before;
  }
}

const unpaired = () => new Unreadable('the two rows of an update do not follow each other');
