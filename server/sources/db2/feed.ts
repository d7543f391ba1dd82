import { RecordKind } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import type { Position } from '@/server/changes/token';
import type { Change, Feed, Range } from '@/server/sources/change-tables/method';
import { Pager } from '@/server/sources/change-tables/pages';
import { Unreadable } from '@/server/sources/driver/canonical';
import type { Route } from '@/server/sources/driver/change-writer';
import { placed } from '@/server/sources/driver/faults';
import { type Cell, quoteName, quoteTable } from '@/server/sources/driver/session';
import { type DriverColumn, RowReader } from '@/server/sources/driver/tables';
import { bits, type Control, type Registration } from './control-tables';

const [COMMIT, INTENT, OPERATION] = ['c.IBMSNAP_COMMITSEQ', 'c.IBMSNAP_INTENTSEQ', 'c.IBMSNAP_OPERATION'];
type Head = [commit: Position, intent: string, operation: string | null];
const HEAD_CELLS = 3;

/** Reads one CD table. */
export class CdTable {
  readonly #values: RowReader;
  /** The before-image columns, and where each goes in a row. */
  readonly #oldValues: RowReader;
  readonly #oldSlots: number[];
  readonly #splitsUpdates: boolean;
  readonly #pager: Pager;
  readonly #select: string;

  constructor(
    readonly control: Control,
    { cdSchema, cdName, beforePrefix, splitsUpdates }: Registration,
    readonly route: Route,
    columns: DriverColumn[],
    tableCount: number,
  ) {
    this.#splitsUpdates = splitsUpdates === 'Y';
    const imaged = columns.filter(({ lacksOldValue }) => !lacksOldValue && !this.#splitsUpdates);
    this.#values = new RowReader(route.shape, columns, (name) => `c.${quoteName(name)}`);
    this.#oldValues = new RowReader(route.shape, imaged, (name) => `c.${quoteName(beforePrefix + name)}`);
    this.#oldSlots = imaged.map((column) => columns.indexOf(column));
    this.#pager = new Pager(tableCount);
    const lists = [this.#values.list, this.#oldValues.list].filter(Boolean).join(', ');
    // On IBM i, a CD table may hold uncommitted work, so each row must have its commit in the UOW table.
    const committed = `EXISTS (SELECT 1 FROM ${control.table('UOW')} u WHERE u.IBMSNAP_COMMITSEQ = ${COMMIT})`;
    const operation = control.address.platform === 'ibmi' ? `CASE WHEN ${committed} THEN ${OPERATION} END` : OPERATION;
    this.#select = `SELECT HEX(${COMMIT}), HEX(${INTENT}), ${operation}, ${lists}
      FROM ${quoteTable({ schema: cdSchema, name: cdName })} c WHERE`;
  }

  async *read({ after, through }: Range): Feed {
    const page = (where: string, limit: number) =>
      this.control.sessions.page(
        `${this.#select} ${where} ORDER BY ${COMMIT}, ${INTENT} FETCH FIRST ${limit} ROWS ONLY WITH CS`,
      );
    const pages = this.#pager.read(after, {
      beyond: (commit, limit) => page(`${COMMIT} > ${bits(commit)} AND ${COMMIT} <= ${bits(through)}`, limit),
      within: ([commit, intent], limit) =>
        page(`${COMMIT} = ${bits(commit as Position)} AND ${INTENT} > ${bits(intent as string)}`, limit),
    });
    /** A delete waits, even for the next page, in case it is the first half of an update. */
    let held: Change | undefined;
    let commit = after;
    try {
      for await (const rows of pages) {
        const changes: Change[] = [];
        for (const row of rows) {
          commit = row[0] as Position;
          if (commit.length !== after.length)
            throw new Unreadable('its position is of another width than the control tables have');
          const change = this.#change(row);
          if (held && this.#completes(change, held))
            changes.push({ ...held, operation: RecordKind.Update, after: change.after });
          else {
            if (held) changes.push(held);
            if (!this.#holds(change)) changes.push(change);
          }
          held = this.#holds(change) ? change : undefined;
        }
        yield changes;
      }
    } catch (error) {
      throw placed(error, this.route.shape, `at position ${commit}`);
    }
    if (held) yield [held];
  }

  #change(row: Cell[]): Change {
    const { 0: commit, 1: order, 2: code } = row as Head;
    const { route } = this;
    if (code === null) throw new Unreadable('IBMSNAP_UOW does not say that it was committed');
    const values = this.#values.read(row, HEAD_CELLS);
    if (code === 'I') return { commit, order, route, operation: RecordKind.Insert, before: undefined, after: values };
    if (code === 'D') return { commit, order, route, operation: RecordKind.Delete, before: values, after: undefined };
    if (code !== 'U' || this.#splitsUpdates)
      throw new Unreadable(`its operation is ${code}, which its registration does not give`);
    let before = this.#oldValues.read(row, HEAD_CELLS + this.#values.width);
    if (before.length < values.length) {
      const old = before;
      before = values.map((_, slot): CellValue => old[this.#oldSlots.indexOf(slot)]);
    }
    return { commit, order, route, operation: RecordKind.Update, before, after: values };
  }

  #holds({ operation }: Change): boolean {
    return this.#splitsUpdates && operation === RecordKind.Delete;
  }

  /** An unrelated insert can follow a delete too. */
  #completes({ operation, commit, order, after }: Change, held: Change): boolean {
    const { key } = this.route.shape;
    if (operation !== RecordKind.Insert || commit !== held.commit || key.length === 0) return false;
    return (
      key.every((at) => after![at] === held.before![at]) && BigInt(`0x${order}`) === BigInt(`0x${held.order}`) + 1n
    );
  }
}
