import { type Operation, RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { type CellValue, writeRow } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { untilAborted } from '@/server/pipeline/halt';
import type { ExtractSpec } from '@/server/pipeline/specs';
import type { Verdict } from '@/server/schemas/verification';
import { usingDatabase } from '@/server/targets/reading';
import type { SqlConnection, TableWriter } from '@/server/targets/sql/dialect';
import { LenientWriter } from '@/server/targets/sql/lenient';
import { ParkedStore } from '@/server/targets/sql/parking/store';
import { isRefusal, planChanges, runPlan, type TableChange } from '@/server/targets/sql/planner';
import { compare, type CompareOptions } from './compare';
import type { ComparedTable } from './compared-table';
import type { Finding } from './settle';
import { Spool } from './spool';
import { requireDelivered } from './standing';

const BATCH_ROWS = 10_000;
const BATCH_BYTES = 4 << 20;

/**
 * Mends the spec's tables in one transaction, under the extraction's fence. The rows become right as of the target's
 * own position, and its tokens stay, so the stream goes on from there as if nothing had happened.
 */
export function repair(spec: ExtractSpec, options: CompareOptions): Promise<Verdict> {
  return usingDatabase(spec.target, async ({ connection }) => {
    requireDelivered(spec, await connection.readState());
    await connection.takeFence(false);
    const state = requireDelivered(spec, await connection.readState());
    await requireNoneParked(spec, connection);
    const mends = new Mends();
    try {
      const verdict = await compare(spec, { ...options, expectsDifferences: true, onFinding: mends.add });
      await connection.control('BEGIN');
      await untilAborted(options.signal, mends.apply(connection, options));
      const tables = { ...state.tables };
      for (const name of mends.excused) tables[name] = { ...tables[name]!, lenientUntil: verdict.position };
      await connection.saveState({ ...state, tables });
      await connection.control('COMMIT');
      return verdict;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const fix = `Correct the target, or load the table afresh with \`tailrace extract reload ${spec.target.application} TABLE\`.`;
      throw new TailraceError('change-refused', `Nothing was repaired. ${error.message}`, fix);
    } finally {
      mends.close();
    }
  });
}

/** A parked row's changes are older than its mend, and a retry would put them on top of it. */
async function requireNoneParked({ tables, target }: ExtractSpec, connection: SqlConnection): Promise<void> {
  const store = new ParkedStore(connection, target.applicationId);
  const names = new Set(tables.map(({ shape }) => qualifiedName(shape)));
  const parked = (await store.exists()) && (await store.entries()).find(({ table }) => names.has(table));
  if (!parked) return;
  throw new TailraceError(
    'prerequisite',
    `Nothing was repaired, because ${parked.table} has parked rows.`,
    `Retry or discard them first. \`tailrace parked list ${target.application}\` shows them.`,
  );
}

interface Step {
  operation: Operation;
  writer: (table: ComparedTable) => TableWriter;
}

/** Every table's rows are mended for what they are. Only changes from a MySQL source set off the target's cascades. */
const writerOf = ({ target }: ComparedTable, shape: TableShape) => target.writer({ ...shape, database: 'postgres' });

/** In this order, so that a unique value is given up before it is taken. */
const STEPS = {
  deleteCopy: { operation: RecordKind.Delete, writer: (table) => writerOf(table, { ...table.stored, key: [] }) },
  delete: { operation: RecordKind.Delete, writer: (table) => writerOf(table, table.stored) },
  markDeleted: { operation: RecordKind.Update, writer: (table) => writerOf(table, table.stored) },
  makeRoom: { operation: RecordKind.Delete, writer: (table) => new LenientWriter(writerOf(table, table.shape), false) },
  update: { operation: RecordKind.Update, writer: (table) => writerOf(table, table.shape) },
  insert: { operation: RecordKind.Insert, writer: (table) => writerOf(table, table.shape) },
} satisfies Record<string, Step>;
type StepName = keyof typeof STEPS;

class Mends {
  /** The tables that must let pending changes past a row that is missing. */
  readonly excused = new Set<string>();
  readonly #spools = new Map((Object.keys(STEPS) as StepName[]).map((step) => [step, new Spool()]));
  readonly #tables = new Map<number, { table: ComparedTable; replaceable: boolean }>();
  readonly #scratch = new ByteWriter();
  readonly #now = new Date().toISOString().replace('T', ' ').replace('Z', '+00');
  #count = 0;

  readonly add = ({ table, mend }: Finding): void => {
    if (!mend) return;
    table.verdict.repaired++;
    if (mend.action === 'excuse') return void this.excused.add(table.verdict.table);
    const { action, row } = mend;
    const softly = table.deletedAt >= 0;
    const { replaceable } = this.#admit(table);
    if (action === 'delete-copy') return this.#put('deleteCopy', table, row);
    if (action === 'delete' && softly) return this.#put('markDeleted', table, row.with(table.deletedAt, this.#now));
    if (action === 'delete') return this.#put('delete', table, row);
    // Updates could not get past two rows that hold each other's unique values.
    if (action === 'update' && (!replaceable || row.includes(undefined))) return this.#put('update', table, row);
    if (action === 'update' || softly) this.#put('makeRoom', table, row);
    // A row that is pieced together from changes may lack the columns that tell of a change.
    const whole = row.map((value, at) => (at === table.deletedAt ? null : (value ?? null)));
    this.#put('insert', table, whole);
  };

  async apply(connection: SqlConnection, { onProgress }: CompareOptions): Promise<void> {
    let rows = 0;
    for (const [name, spool] of this.#spools) {
      const { operation, writer }: Step = STEPS[name];
      const writers = new Map([...this.#tables].map(([number, { table }]) => [number, writer(table)]));
      let [changes, size]: [TableChange[], number] = [[], 0];
      const flush = async () => {
        onProgress({ stage: 'repairing', rows, estimatedRows: this.#count });
        if (changes.length > 0) await runPlan(connection, planChanges(changes), false);
        rows += changes.length;
        [changes, size] = [[], 0];
      };
      for (const notes of spool.batches()) {
        for (const { table, bytes, start, end } of notes) {
          changes.push({
            table: writers.get(table)!,
            operation,
            oldBytes: bytes,
            oldRow: operation === RecordKind.Insert ? NO_ROW : start,
            newBytes: bytes,
            newRow: operation === RecordKind.Delete ? NO_ROW : start,
            movesKey: false,
          });
          size += end - start;
        }
        if (changes.length >= BATCH_ROWS || size >= BATCH_BYTES) await flush();
      }
      await flush();
    }
  }

  close(): void {
    for (const spool of this.#spools.values()) spool.close();
  }

  /** A row is `replaceable` if deleting it and inserting it again loses nothing of the target's own, and tells no one. */
  #admit(table: ComparedTable) {
    let known = this.#tables.get(table.number);
    if (known) return known;
    const { target, shape } = table;
    const replaceable = target.columns.length === shape.columns.length && writerOf(table, shape).ordering === 'none';
    this.#tables.set(table.number, (known = { table, replaceable }));
    return known;
  }

  #put(step: StepName, table: ComparedTable, row: CellValue[]): void {
    const out = this.#scratch;
    out.length = 0;
    writeRow(out, row);
    const isSources = step === 'makeRoom' || step === 'update' || step === 'insert';
    const bytes = (isSources && table.requireHeld(out.bytes, 0)) || out.bytes.subarray(0, out.length);
    this.#spools
      .get(step)!
      .add({ kind: 0, table: table.number, hash: 0, truncates: 0, bytes, start: 0, end: bytes.length });
    this.#count++;
  }
}
