import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Checkpoint, LAST_INDEX, type SequenceToken, splitToken, tokenThrough } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { type ApplicationState, GONE_COLUMN, type TableState } from '@/server/targets/target';

type Token = Pick<TableState, 'sequence' | 'restart'>;

export function tokenAt({ position, restart }: Checkpoint): Token {
  return { sequence: tokenThrough(position), restart };
}

/** How far a table has been delivered. */
export function tokenOf(state: ApplicationState, table: TableState): Token {
  const shared = tokenAt(state.checkpoint);
  return table.phase === 'streaming' && shared.sequence > table.sequence
    ? shared
    : { sequence: table.sequence, restart: table.restart };
}

/** The state that reads from the table that is furthest behind. Each table must hold its whole token. */
export function stateOf(tables: Record<string, TableState>, fallback: Checkpoint): ApplicationState {
  let checkpoint: Checkpoint | undefined;
  for (const { phase, sequence, restart } of Object.values(tables)) {
    if (phase !== 'streaming') continue;
    const { position, index } = splitToken(sequence);
    // A token inside a UOW is read again from the checkpoint that it was stored with.
    const start = index === LAST_INDEX ? { position, restart } : fallback;
    if (!checkpoint || start.position < checkpoint.position) checkpoint = start;
  }
  return { checkpoint: checkpoint ?? fallback, tables };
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
    return tokenOf(this.#state, this.#state.tables[name]!).sequence;
  }

  /** The checkpoint never moves back, though a reader may start before it. */
  advance({ position, restart }: Checkpoint): boolean {
    if (position <= this.#state.checkpoint.position) return false;
    this.#state = { checkpoint: { position, restart }, tables: this.#state.tables };
    return true;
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
    this.#state = { ...this.#state, tables: { ...this.#state.tables, [name]: { ...table, columns } } };
  }
}
