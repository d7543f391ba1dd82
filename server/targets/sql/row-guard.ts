import { ByteWriter } from '@/server/changes/byte-writer';
import {
  CELL_HEADER_BYTES,
  cellOffsets,
  type CellValue,
  describeKey,
  locateCells,
  readRow,
  Tag,
  writeRow,
} from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { VALUE_POLICIES, type ValuePolicies } from '@/server/schemas/sql-options';
import type { TargetTable } from './dialect';
import type { Breach, ValueLimit } from './value-limits';

const scratch = new ByteWriter();

/** Finds the values that a target table cannot hold exactly, and stops at them or changes them as the user chose. */
export class RowGuard {
  readonly #cells: Int32Array;
  readonly #keyLimits: RowGuard['limits'];

  private constructor(
    readonly shape: TableShape,
    readonly limits: { column: number; limit: ValueLimit }[],
    readonly policies: ValuePolicies,
  ) {
    this.#cells = cellOffsets(shape.columns.length);
    this.#keyLimits = limits.filter(({ column }) => shape.key.length === 0 || shape.key.includes(column));
  }

  /** Undefined if the table, which must fit the shape, holds every value. */
  static for(table: TargetTable, shape: TableShape, policies: ValuePolicies = {}): RowGuard | undefined {
    const limits = shape.columns.flatMap((source, column) => {
      const target = table.columns.find(({ name }) => name === source.name)!;
      return table.limits(source, target, shape).map((limit) => ({ column, limit }));
    });
    return limits.length > 0 ? new RowGuard(shape, limits, policies) : undefined;
  }

  /** Returns the row to write instead, if a policy has changed it. Of an old row, only the key matters. */
  inspect(bytes: Buffer, row: number, isOld = false): Buffer | undefined {
    const cells = this.#cells;
    locateCells(bytes, row, cells);
    let changed: CellValue[] | undefined;
    for (const { column, limit } of isOld ? this.#keyLimits : this.limits) {
      const [start, end] = [cells[column]! + CELL_HEADER_BYTES, cells[column + 1]!];
      if (bytes[cells[column]!] !== Tag.Value || !limit.suspects(bytes, start, end)) continue;
      const value = changed ? changed[column] : bytes.toString('utf8', start, end);
      // An earlier limit's policy may have dealt with it.
      const stillSuspect = (text: string) => !changed || limit.suspects(Buffer.from(text), 0, Buffer.byteLength(text));
      const breach = typeof value === 'string' && stillSuspect(value) && limit.breach(value);
      if (!breach) continue;
      const policy = this.policies[breach.policy] ?? 'stop';
      const substitute = policy === 'stop' ? undefined : policy === 'set-null' ? null : breach[policy];
      if (substitute === undefined) throw this.#refusal(bytes, row, column, breach);
      (changed ??= readRow(bytes, row))[column] = substitute;
    }
    if (!changed) return undefined;
    writeRow(scratch, changed);
    return scratch.take();
  }

  #refusal(bytes: Buffer, row: number, column: number, breach: Breach): TailraceError {
    const { shape } = this;
    const choices = VALUE_POLICIES[breach.policy].filter(
      (policy) => policy === 'set-null' || (policy !== 'stop' && breach[policy] !== undefined),
    );
    const key = describeKey(shape, bytes, row).replaceAll('\0', '\\0');
    return new TailraceError(
      'change-refused',
      `The target cannot hold the value of ${shape.columns[column]!.name} in the row of ${qualifiedName(shape)} with key ${key}: it ${breach.problem}.`,
      `Set the extraction's valuePolicies.${breach.policy} to ${choices.join(' or ')}, or give the target column a type that holds the value. Then start the extraction again.`,
    );
  }
}
