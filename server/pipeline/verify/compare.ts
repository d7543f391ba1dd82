import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Block } from '@/server/changes/block';
import { ByteWriter } from '@/server/changes/byte-writer';
import { describeKey, writeRow } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, type Position, tokenThrough } from '@/server/changes/token';
import { codeOf, TailraceError } from '@/server/errors';
import { compileMapping } from '@/server/mapping/extraction-map';
import { givingWay } from '@/server/pipeline/give-way';
import { Halt, untilAborted } from '@/server/pipeline/halt';
import { tokensOf } from '@/server/pipeline/ledger';
import type { ExtractSpec } from '@/server/pipeline/specs';
import { differencesIn, type Verdict } from '@/server/schemas/verification';
import { usingSource } from '@/server/sources';
import type { Snapshot, Source } from '@/server/sources/source';
import { type TargetDatabase, usingDatabase } from '@/server/targets/reading';
import { readerFor, type RowReader } from '@/server/targets/reading/reader';
import type { ApplicationState } from '@/server/targets/target';
import { ComparedTable } from './compared-table';
import type { KeySet } from './key-set';
import { PendingChanges, visitUndelivered } from './pending';
import { Scan, type ScanOptions } from './scan';
import type { Finding } from './settle';
import { Piles } from './spool';
import { requireDelivered } from './standing';

/** The UOWs after `from`, at least up to `through`, and then an end. It may start earlier. */
export type ReadChanges = (from: Checkpoint, through: Position) => AsyncIterable<Block>;

export interface CompareOptions extends ScanOptions {
  /** Keeps the changes readable from any position that the target has while `work` runs. */
  withChanges: <Result>(work: (read: ReadChanges) => Promise<Result>) => Promise<Result>;
  /** Comparisons that share sets of keys need the same one. */
  seed?: number;
  /** Each key that differs is added to it. */
  differing?: KeySet;
  /** A difference counts only if its key is in it. */
  among?: KeySet;
  onFinding?: (finding: Finding) => void;
}

export interface Comparison extends Verdict {
  /** The tables whose differences may be only the work of cascades that the target has yet to run. */
  doubtful: string[];
}

const SAMPLES = 10;
const ATTEMPTS = 3;
const RETRY_MS = 1000;
/** A source's snapshot waits for the transactions that are open. */
const SNAPSHOT_WAIT_MS = 120_000;

export const newSeed = () => randomInt(2 ** 31);

/**
 * Compares the spec's tables, while both sides are being written.
 *
 * The target's snapshot comes first and holds its restart tokens, so it is at a known position. The source's snapshot
 * is at a later one. The target is right if the changes between the two would turn its rows into the source's.
 */
export async function compare(spec: ExtractSpec, options: CompareOptions): Promise<Comparison> {
  for (let attempt = 1; ; attempt++) {
    const halt = new Halt(options.signal);
    try {
      return await usingSource(spec.source, (source) =>
        usingDatabase(spec.target, async (target) => {
          const reader = await readerFor(target.connection, target.database);
          const comparer = new Comparer(spec, source, target, reader, { ...options, signal: halt.signal });
          return comparer.run().finally(() => halt.end());
        }),
      );
    } catch (error) {
      if (codeOf(error) !== 'busy' || attempt === ATTEMPTS) throw error;
      await sleep(RETRY_MS);
    }
  }
}

class Comparer {
  readonly #piles = new Piles();
  readonly #scratch = new ByteWriter();
  #snapshot?: Snapshot;
  #pending?: PendingChanges;

  constructor(
    readonly spec: ExtractSpec,
    readonly source: Source,
    readonly target: TargetDatabase,
    readonly reader: RowReader,
    readonly options: CompareOptions,
  ) {}

  async run(): Promise<Comparison> {
    try {
      const { signal, onProgress, withChanges } = this.options;
      onProgress({ stage: 'starting' });
      const { tables, pending, snapshot, exposed } = await withChanges((read) => untilAborted(signal, this.#pin(read)));
      const scan = new Scan(tables, { source: snapshot, target: this.reader }, pending, this.#piles, this.options);
      await givingWay(snapshot, untilAborted(signal, scan.run()));
      await Promise.all([snapshot.close(), this.target.connection.close()]);
      await scan.settle(this.#record);
      const verdicts = tables.map(({ verdict }) => verdict);
      return {
        position: snapshot.checkpoint.position,
        pendingChanges: pending.count,
        tables: verdicts,
        doubtful: exposed.filter(({ verdict }) => differencesIn(verdict) > 0).map(({ verdict }) => verdict.table),
      };
    } finally {
      this.#piles.close();
      this.#pending?.notes.close();
      await this.#snapshot?.close();
    }
  }

  /** Takes both snapshots, and sets aside the changes between them. */
  async #pin(read: ReadChanges) {
    const { spec, target, reader } = this;
    const registered = spec.tables.map((table) => compileMapping(table.shape, table).shape);
    await reader.begin(registered.map((shape) => target.tables.nameOf(shape)));
    const state = requireDelivered(spec, await target.connection.readState());
    target.tables.recall(state);
    await target.tables.describe(registered);
    const cascades = registered[0]!.database === 'mysql' ? await reader.cascades() : [];

    const snapshot = (this.#snapshot = await this.#snapshotSource());
    const tables = this.#tablesOf(snapshot, state);
    const pending = (this.#pending = new PendingChanges(tables, spec.target.application));
    const through = snapshot.checkpoint.position;
    await visitUndelivered(spec, state, { blocks: read(state.checkpoint, through), through }, pending.add);
    return { tables, pending, snapshot, exposed: exposedToCascades(tables, cascades) };
  }

  async #snapshotSource(): Promise<Snapshot> {
    let waitingFor = 'the source';
    const selections = this.spec.tables.map(({ shape: { schema, name }, columns }) => ({ schema, name, columns }));
    const notify = (what: string) => this.options.onProgress({ stage: 'starting', waitingFor: (waitingFor = what) });
    const patience = AbortSignal.timeout(SNAPSHOT_WAIT_MS);
    // On a shared server it may be waiting for a truncate in the target, which in turn waits for our locks.
    return untilAborted(patience, givingWay(this.reader, this.source.snapshot(selections, 1, notify))).catch(
      (error: unknown) => {
        if (!patience.aborted) throw error;
        throw new TailraceError('timeout', `Waited two minutes for ${waitingFor}.`, 'Try again once that has ended.');
      },
    );
  }

  #tablesOf({ parts }: Snapshot, state: ApplicationState): ComparedTable[] {
    const shapes = new Map(parts.map(({ shape }) => [qualifiedName(shape), shape]));
    const seed = this.options.seed ?? newSeed();
    return this.spec.tables.map((extracted, number) => {
      const name = qualifiedName(extracted.shape);
      const table = new ComparedTable(number, compileMapping(shapes.get(name)!, extracted), this.target, seed);
      const { lenientUntil } = state.tables[name]!;
      const { sequence } = tokensOf(state, state.tables[name]!);
      table.lenient = !!table.shape.upserts || (lenientUntil !== undefined && tokenThrough(lenientUntil) > sequence);
      return table;
    });
  }

  readonly #record = (finding: Finding): void => {
    const { table, kind, row, columns } = finding;
    const { differing, among, onFinding } = this.options;
    const { verdict, shape, hasher } = table;
    const isSample = verdict[kind] < SAMPLES;
    const scratch = this.#scratch;
    scratch.length = 0;
    if (isSample || differing || among) writeRow(scratch, row);
    if (among && !among.has(hasher.hashKey(scratch.bytes, 0))) return;
    differing?.add(hasher.hashKey(scratch.bytes, 0));
    verdict[kind]++;
    if (isSample) {
      const names = columns?.map((at) => shape.columns[at]!.name);
      verdict.samples!.push({ kind, key: describeKey(shape, scratch.bytes, 0), columns: names });
    }
    onFinding?.(finding);
  };
}

/** MySQL does not log what its cascades do. The target's own will repeat that, once the pending changes reach it. */
function exposedToCascades(tables: ComparedTable[], cascades: Awaited<ReturnType<RowReader['cascades']>>) {
  const setsOff = ({ pending, target, shape }: ComparedTable) =>
    pending.removals > 0 || (pending.updates > 0 && target.writer(shape).ordering === 'all');
  const parents = new Set(cascades.length > 0 ? tables.filter(setsOff).map(({ target }) => qualifiedName(target)) : []);
  const children = new Set<string>();
  for (const name of parents) {
    for (const { child } of cascades.filter(({ parent }) => qualifiedName(parent) === name)) {
      children.add(qualifiedName(child));
      parents.add(qualifiedName(child));
    }
  }
  return tables.filter(({ target }) => children.has(qualifiedName(target)));
}
