import { createHash, randomBytes } from 'node:crypto';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Checkpoint, splitToken, tokensAt } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { type CompiledMapping, compileMapping } from '@/server/mapping/extraction-map';
import { RunAgain } from '@/server/run-again';
import type { SecondaryIndex, SnapshotPart, Source } from '@/server/sources/source';
import type { LoadState, PartMark, TableState } from '@/server/targets/target';
import { withMissedRenames } from './missed-notices';
import { withShape } from './reshaping';
import type { ExtractedTable } from './specs';
import type { PlannedLoad } from './start-plan';

export interface PartToCopy {
  load: TableLoad;
  part: SnapshotPart;
  mark?: PartMark;
}

/** One table in one snapshot: what is left to copy, and its state before and after. */
export class TableLoad {
  readonly name: string;
  readonly source: TableShape;
  readonly mapping: CompiledMapping;
  readonly replace: boolean;
  /** Whether it keeps rows that an earlier run copied. */
  readonly resumed: boolean;
  readonly loading: TableState;
  readonly parts: PartToCopy[];
  readonly copiedRows: number;
  readonly #snapshot: Checkpoint;
  readonly #table: ExtractedTable;

  /** `copied` holds the ids of the parts that the target has. */
  constructor(
    { table, replace, state, interrupted }: PlannedLoad,
    parts: SnapshotPart[],
    snapshot: Checkpoint,
    copied: Set<string>,
  ) {
    const { shape, plan } = parts[0]!;
    this.name = qualifiedName(shape);
    if (shape.tableId !== table.shape.tableId) throw replaced(this.name);
    this.source = shape;
    this.mapping = compileMapping(shape, table);
    this.replace = replace;
    this.#snapshot = snapshot;
    this.#table = table;

    const byKey = shape.key.length > 0 && this.mapping.shape.key.length > 0 && this.mapping.style !== 'history';
    const ranges = parts.filter(({ overlaps }) => !overlaps);
    const earlier = interrupted?.load?.shape === digest(shape) ? interrupted.load : undefined;
    const isCopied = (load: LoadState, at: number) => copied.has(`${load.id}-${at}`);
    const whole =
      earlier && !earlier.resumed && Array.from({ length: earlier.parts }).every((_, at) => isCopied(earlier, at));
    const continues = earlier?.plan !== undefined && earlier.plan === plan;
    if (!whole && !continues && ranges.length < parts.length) throw new RunAgain({ afresh: true });

    this.resumed = Boolean(whole || continues);
    const fresh = { id: randomBytes(8).toString('hex'), shape: digest(shape), parts: ranges.length };
    const load: LoadState = this.resumed
      ? { ...earlier!, resumed: !whole }
      : { ...fresh, plan: byKey ? plan : undefined };
    const { sequence, restart } = this.resumed ? interrupted! : tokensAt(snapshot);
    this.loading = { ...state, sequence, restart, load };
    const isLeft = (part: SnapshotPart, at: number) => !whole && (part.overlaps || !isCopied(load, at));
    this.parts = parts.flatMap((part, at) => {
      const mark = part.overlaps ? undefined : { id: `${load.id}-${at}`, whole: load.plan !== undefined };
      return isLeft(part, at) ? { load: this, part, mark } : [];
    });
    this.copiedRows = parts.reduce((sum, part, at) => sum + (isLeft(part, at) ? 0 : part.estimatedRows), 0);
  }

  /** Before it is marked as loading. `previous` is its state until then. */
  async learnRenames(source: Source, previous: TableState | undefined): Promise<void> {
    if (!previous || previous.phase === 'loading' || this.loading.columns.length === 0) return;
    this.loading.columns = await withMissedRenames(
      source,
      this.#table,
      previous,
      this.mapping.shape,
      this.#snapshot.position,
    );
  }

  /** Once every part is copied. */
  get loaded(): TableState {
    const { load, ...state } = this.loading;
    const shaped = withShape(
      state,
      this.mapping.shape,
      splitToken(state.sequence).position,
      this.#table.pinned !== undefined,
    );
    return { ...shaped, phase: 'streaming', ...(load!.resumed && { lenientUntil: this.#snapshot.position }) };
  }

  /** The source's indexes as they apply to the mapped table. */
  mapIndexes(indexes: SecondaryIndex[]): SecondaryIndex[] {
    const { shape, unchanged } = this.mapping;
    const names = shape.columns.map(({ name }) => name);
    const verbatim = unchanged && this.source.columns.every(({ name }, at) => names[at] === name);
    const nameOf = (column: string) => {
      const at = this.source.columns.findIndex(({ name }) => name === column);
      const id = this.source.columns[at]?.id;
      if (unchanged) return names[at];
      return shape.columns.find((mapped) => (id ? mapped.id === id : mapped.name === column))?.name;
    };
    const key = shape.key.map((at) => names[at]).join();
    return indexes.flatMap(({ name, unique, columns: sourceColumns, postgresMethod }) => {
      const columns = sourceColumns.flatMap((column) => nameOf(column) ?? []);
      if (columns.length < sourceColumns.length || (columns.length > 0 && columns.join() === key)) return [];
      // A mask, a cast or a kept deleted row can repeat a value that the source holds once.
      return { name, unique: unique && unchanged, columns, postgresMethod: verbatim ? postgresMethod : undefined };
    });
  }
}

const digest = (shape: TableShape) => createHash('sha256').update(JSON.stringify(shape)).digest('hex').slice(0, 32);

function replaced(name: string): TailraceError {
  return new TailraceError(
    'gap',
    `${name} is no longer the table that was registered, so its changes are not captured.`,
    'Run `tailrace apply`, which registers the table again.',
  );
}
