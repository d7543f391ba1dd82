import { createHash } from 'node:crypto';
import type { CellValue } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { CompiledMapping } from '@/server/mapping/extraction-map';
import { isGenerated } from '@/server/mapping/generated-columns';
import { DELETED_AT } from '@/server/mapping/styles';
import type { TableVerdict } from '@/server/schemas/verification';
import type { TargetDatabase } from '@/server/targets/reading';
import type { TargetTable } from '@/server/targets/sql/dialect';
import { RowGuard } from '@/server/targets/sql/row-guard';
import { type HashedColumn, RowHasher } from './row-hasher';
import { respellingFor } from './spelling';

export const emptyVerdict = (table: string): TableVerdict => ({
  table,
  rows: 0,
  missing: 0,
  extra: 0,
  different: 0,
  repaired: 0,
  samples: [],
});

/** One table on both sides. The rows of both have the mapped shape's columns, in its order. */
export class ComparedTable {
  readonly verdict: TableVerdict;
  /** As the target is given it. */
  readonly shape: TableShape;
  /** With the target's own name and types. */
  readonly stored: TableShape;
  readonly target: TargetTable;
  readonly hasher: RowHasher;
  /** The column that marks a row as deleted, or -1. */
  readonly deletedAt: number;
  /** Among the changes that have yet to reach the target. `keys` are those that they touch, as JSON, while they are few. */
  readonly pending = { truncates: 0, removals: 0, updates: 0, keys: new Set() as Set<string> | undefined };
  /** Those changes are applied by key, whether or not their rows are there. */
  lenient = false;
  readonly #guard: RowGuard | undefined;

  constructor(
    readonly number: number,
    readonly mapping: CompiledMapping,
    { tables, database, spec }: TargetDatabase,
    seed: number,
  ) {
    const shape = (this.shape = mapping.shape);
    this.verdict = emptyVerdict(qualifiedName(shape));
    const misfit = tables.misfit(shape);
    if (misfit) {
      throw new TailraceError(
        'shape-mismatch',
        `The target table for ${qualifiedName(shape)} cannot be compared: ${misfit.message}`,
        `If the source has just changed, let the extraction catch up: \`tailrace wait ${spec.application}\`. Otherwise see \`tailrace status\`.`,
      );
    }
    const target = (this.target = tables.get(shape)!);
    const columns = shape.columns.map((column) => {
      const { type, nativeType } = target.columns.find(({ name }) => name === column.name)!;
      return { ...column, type, nativeType };
    });
    this.stored = { ...shape, schema: target.schema, name: target.name, database, columns };
    this.deletedAt = mapping.style === 'soft-delete' ? columns.findIndex(({ name }) => name === DELETED_AT) : -1;
    this.#guard = RowGuard.for(target, shape, spec.valuePolicies);

    const hashed = (at: number): HashedColumn => ({
      at,
      respell: respellingFor(
        { column: shape.columns[at]!, database: shape.database },
        { column: columns[at]!, database },
      ),
    });
    const compared = [...columns.keys()].filter((at) => !isGenerated(shape.columns[at]!));
    const key = shape.key.length > 0 ? shape.key : compared;
    const rest = compared.filter((at) => !key.includes(at));
    const ownSeed = createHash('sha256').update(`${seed} ${this.verdict.table}`).digest().readInt32BE();
    this.hasher = new RowHasher(ownSeed, columns.length, key.map(hashed), rest.map(hashed));
  }

  get isKeyed(): boolean {
    return this.shape.key.length > 0;
  }

  get isGuarded(): boolean {
    return this.#guard !== undefined;
  }

  /** A source row as the value policies change it, if they do. Throws if the target cannot hold it. */
  requireHeld(bytes: Buffer, row: number, isOld = false): Buffer | undefined {
    return this.#guard?.inspect(bytes, row, isOld);
  }

  /** The same, but a row that the target cannot hold stays as it is, and so differs. */
  asDelivered(bytes: Buffer, row: number, isOld = false): Buffer | undefined {
    try {
      return this.requireHeld(bytes, row, isOld);
    } catch (error) {
      if (error instanceof TailraceError && error.code === 'change-refused') return undefined;
      throw error;
    }
  }

  /** Equal for two rows with the same key, or for equal rows where there is none. */
  keyOf(values: CellValue[]): string {
    return this.number + JSON.stringify(this.hasher.key.map((column) => spelt(values, column)));
  }

  /** The columns beside the key in which two rows differ. */
  differing(first: CellValue[], second: CellValue[]): number[] {
    return this.hasher.rest
      .filter((column) => first[column.at] !== second[column.at] && spelt(first, column) !== spelt(second, column))
      .map(({ at }) => at);
  }
}

function spelt(values: CellValue[], { at, respell }: HashedColumn): CellValue {
  const value = values[at];
  return respell && typeof value === 'string' ? respell(value) : value;
}
