import { qualifiedName } from '@/server/changes/table';
import { tokenThrough } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { compileMapping } from '@/server/mapping/extraction-map';
import { RunAgain } from '@/server/run-again';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { type ChangedShape, compareColumns } from '@/server/targets/column-history';
import type { ApplicationState, TableState, Target } from '@/server/targets/target';
import { type Ledger, tokensOf } from './ledger';
import { owesShape, reloadFix, reshape } from './reshaping';
import type { ExtractedTable, ExtractSpec } from './specs';

/** A stream that never catches up reloads a stale table after this long all the same. */
const STALE_PATIENCE_MS = 10_000;

/**
 * Gives the target the shapes that the catalogue has shown, where the stream has passed them: a table that gets no
 * rows brings none itself. Returns the state to go on from, in which a table that needs a load has left the stream.
 */
export async function takeSeenShapes(
  spec: ExtractSpec,
  target: Target,
  state: ApplicationState,
  stale?: string,
): Promise<ApplicationState> {
  const recipient = { application: spec.target.application, mirrored: isSqlTarget(connectionKind(spec.target.url)) };
  const tables = { ...state.tables };
  const changed: ChangedShape[] = [];
  for (const table of spec.tables) {
    const name = qualifiedName(table.shape);
    const own = tables[name];
    // A person's order decides what becomes of the table.
    if (own?.phase !== 'streaming' || (table.directive && table.directive.number !== own.directive)) continue;
    if (name === stale && !table.reloads) {
      const message = `A column of ${name} was renamed inside a transaction that the target cannot replay.`;
      throw new TailraceError('shape-mismatch', message, reloadFix(recipient.application, name));
    }
    const seen = name === stale ? undefined : owedShape(table, own, tokensOf(state, own).sequence);
    const outcome = name === stale ? 'stale' : seen && reshape(own, seen.shape, seen.position, table, recipient);
    const kept = { ...own, shapeAt: seen?.position ?? own.shapeAt, ...(table.pinned && { pinned: true }) };
    tables[name] =
      outcome === 'stale' ? { ...own, ...tokensOf(state, own), phase: 'detached' } : (outcome?.state ?? kept);
    if (outcome && outcome !== 'stale') changed.push(outcome.shape);
  }
  if (changed.length > 0) await target.reshape?.(changed);
  return { checkpoint: state.checkpoint, tables };
}

/** The mapped shape that a table has yet to take, once delivered up to `sequence`. */
function owedShape(table: ExtractedTable, own: TableState, sequence: string): ExtractedTable['seen'] {
  const { seen } = table;
  const isNew = owesShape(table, own, sequence);
  if (!seen || !(isNew || (own.pinned && sequence >= tokenThrough(seen.position)))) return undefined;
  const { shape } = compileMapping(seen.shape, table);
  if (isNew) return { shape, position: seen.position };
  // It took this shape under pinned names, which an approval may have released since.
  const { renamed, added } = compareColumns(own.columns, shape.columns);
  return renamed.length > 0 && added.length === 0 ? { shape, position: own.shapeAt! } : undefined;
}

/** Tells when a stream has to start over, for a table that is stale or owes a shape. */
export class ShapeDebts {
  readonly #ledger: Ledger;
  /** The tables that will owe one, the soonest last. */
  readonly #coming: ExtractedTable[];

  constructor(tables: ExtractedTable[], ledger: Ledger) {
    this.#ledger = ledger;
    this.#coming = tables
      .filter(({ seen }) => seen && seen.position > ledger.state.checkpoint.position)
      .sort((a, b) => (a.seen!.position < b.seen!.position ? 1 : -1));
  }

  /** While this holds, the target lacks something from before the position that it has reached. */
  readonly open = (): boolean => {
    const { state, staleSinceMs } = this.#ledger;
    if (staleSinceMs !== undefined) return true;
    for (let table; (table = this.#coming.at(-1)) && table.seen!.position <= state.checkpoint.position;) {
      const own = state.tables[qualifiedName(table.shape)]!;
      if (owesShape(table, own, tokensOf(state, own).sequence)) return true;
      this.#coming.pop();
    }
    return false;
  };

  /** Call it between UOWs. A backlog may hold more DDL for a stale table, which its load needs to know of. */
  settle(backlog = false): void {
    const { staleSinceMs = 0 } = this.#ledger;
    if (this.open() && !(backlog && Date.now() - staleSinceMs < STALE_PATIENCE_MS)) throw new RunAgain();
  }
}
