import { noticeOf } from '@/server/changes/notice';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import {
  type Checkpoint,
  checkpointFor,
  type Position,
  type RestartTokens,
  type SequenceToken,
  tokensAt,
  tokenThrough,
} from '@/server/changes/token';
import { RunAgain } from '@/server/run-again';
import { changesNothing, columnsAfterNotice, compareColumns } from '@/server/targets/column-history';
import type { ApplicationState, TableState } from '@/server/targets/target';
import { requireHiddenAfter } from './mapping-guards';
import { reshape } from './reshaping';
import type { ExtractedTable } from './specs';

/** How far a table has been delivered. */
export function tokensOf(state: ApplicationState, { phase, sequence, restart }: TableState): RestartTokens {
  const shared = tokensAt(state.checkpoint);
  return phase === 'streaming' && shared.sequence > sequence ? shared : { sequence, restart };
}

/** The state that reads from the table that is furthest behind. Each table must hold its whole tokens. */
export function stateOf(tables: Record<string, TableState>, fallback: Checkpoint): ApplicationState {
  const starts = Object.values(tables).flatMap((table) => (table.phase === 'streaming' ? [checkpointFor(table)] : []));
  const checkpoint = starts.reduce(
    (oldest, start) => (start.position < oldest.position ? start : oldest),
    starts[0] ?? fallback,
  );
  return { checkpoint, tables };
}

/** An application's restart tokens while it streams. */
export class Ledger {
  /** Set once DDL has left a table in need of a load. */
  staleSinceMs?: number;
  #state: ApplicationState;

  /** `mirrored` says that the target keeps rows, whose old values a new column of the same name would inherit. */
  constructor(
    state: ApplicationState,
    readonly application: string,
    readonly mirrored: boolean,
  ) {
    this.#state = state;
  }

  get state(): ApplicationState {
    return this.#state;
  }

  /** The table's changes up to this token are in the target already. */
  delivered(name: string): SequenceToken {
    const table = this.#state.tables[name]!;
    if (table.phase !== 'detached') return tokensOf(this.#state, table).sequence;
    // Its load will bring every change.
    return 'F'.repeat(table.sequence.length);
  }

  /** The checkpoint never moves back, though a reader may start before it. */
  advance({ position, restart }: Checkpoint): boolean {
    if (position <= this.#state.checkpoint.position) return false;
    this.#state = { checkpoint: { position, restart }, tables: this.#state.tables };
    return true;
  }

  /** Notes how far a table has come inside the open UOW, for a commit that splits it. */
  advanceTable(name: string, tokens: RestartTokens): void {
    this.#updateTable(name, tokens);
  }

  /** Whether the table was last delivered with just these columns. */
  knows(shape: TableShape): boolean {
    return changesNothing(compareColumns(this.#state.tables[qualifiedName(shape)]!.columns, shape.columns));
  }

  /** Notes the mapped shape that is about to be delivered, in the UOW at `position`, and returns it for the target. */
  admit(shape: TableShape, position: Position, table: ExtractedTable): TableShape {
    const name = qualifiedName(shape);
    const outcome = reshape(this.#state.tables[name]!, shape, position, table, this);
    if (outcome === 'stale') throw new RunAgain({ stale: name });
    if (outcome) this.#updateTable(name, outcome.state);
    return outcome?.shape ?? shape;
  }

  /** Takes note of any DDL that a source's Shape record tells of. A table that it leaves stale gets no more changes. */
  note(shape: TableShape, { reloads, pinned, map }: ExtractedTable): void {
    const [name, notice] = [qualifiedName(shape), noticeOf(shape)];
    const table = this.#state.tables[name]!;
    // Log files repeat their last Shape records, and a load has whatever came before it.
    if (!notice || notice.position <= (table.shapeAt ?? '')) return;
    if (tokenThrough(notice.position) <= tokensOf(this.#state, table).sequence) return;
    if (!pinned) requireHiddenAfter(name, notice, map);
    this.#updateTable(name, { columns: columnsAfterNotice(table.columns, notice), shapeAt: notice.position });
    // A load would also remove rows, which takes a person's approval.
    const kinds = notice.unlogged.map(({ kind }) => kind);
    if (!reloads || pinned || !kinds.includes('filled') || kinds.includes('removed')) return;
    this.#updateTable(name, { ...tokensOf(this.#state, table), phase: 'detached' });
    this.staleSinceMs ??= Date.now();
  }

  #updateTable(name: string, change: Partial<TableState>): void {
    const { checkpoint, tables } = this.#state;
    this.#state = { checkpoint, tables: { ...tables, [name]: { ...tables[name]!, ...change } } };
  }
}
