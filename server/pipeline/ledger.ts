import { qualifiedName, type TableShape } from '@/server/changes/table';
import {
  type Checkpoint,
  checkpointFor,
  type RestartTokens,
  type SequenceToken,
  tokensAt,
} from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { type ApplicationState, GONE_COLUMN, type TableState } from '@/server/targets/target';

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
    return tokensOf(this.#state, this.#state.tables[name]!).sequence;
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
    const present = this.#state.tables[qualifiedName(shape)]!.columns.filter(([id]) => id !== GONE_COLUMN);
    const ids = new Map(present.map(([id, name]) => [name, id]));
    return (
      ids.size === shape.columns.length &&
      shape.columns.every(({ id, name }) => ids.has(name) && (id === 0 || ids.get(name) === id))
    );
  }

  /** Notes the columns that are about to be delivered. Those that have gone are remembered. */
  admit(shape: TableShape): void {
    if (this.knows(shape)) return;
    const name = qualifiedName(shape);
    const table = this.#state.tables[name]!;
    const before = new Map(table.columns.map(([id, column]) => [column, id]));
    const after = new Map(this.mirrored ? table.columns.map(([, column]) => [column, GONE_COLUMN]) : []);
    for (const { id, name: column } of shape.columns) {
      const earlier = before.get(column) ?? 0;
      if (this.mirrored && (earlier === GONE_COLUMN || (earlier !== 0 && id !== 0 && earlier !== id))) {
        throw new TailraceError(
          'shape-mismatch',
          `The column ${column} of ${name} went and came back, and the target still has its old values.`,
          `Load the table afresh: \`tailrace extract reload ${this.application} ${name}\`.`,
        );
      }
      after.set(column, id || earlier);
    }
    const columns = [...after].map(([column, id]): [number, string] => [id, column]);
    this.#updateTable(name, { columns });
  }

  #updateTable(name: string, change: Partial<TableState>): void {
    const { checkpoint, tables } = this.#state;
    this.#state = { checkpoint, tables: { ...tables, [name]: { ...tables[name]!, ...change } } };
  }
}
