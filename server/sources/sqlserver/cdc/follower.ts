import type { Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { lsnOf, requireTable, selectLsn, selectTimeMs } from '@/server/databases/sqlserver/catalog';
import { Layouts, registeredCount, uncapturedColumns } from '@/server/sources/change-tables/layouts';
import { type CommitFacts, type Feed, type Follower, later, type Range } from '@/server/sources/change-tables/method';
import { APPLY_FIX, tableGap } from '@/server/sources/driver/faults';
import type { Sessions } from '@/server/sources/driver/session';
import { buildShape, chosenColumns } from '@/server/sources/driver/tables';
import { gap } from '@/server/sources/gap';
import type { CapturedTable, SourceHealth, SourceSpec } from '@/server/sources/source';
import { ChangeTable } from './feed';
import { type Instance, readInstanceColumns, readInstances, recaptureFix } from './instances';
import { checkCaptureJob } from './capture-job';

interface Layout {
  /** By instance name. One whose columns do not fit the registration holds the error, for when it is reached. */
  changeTables: Map<string, ChangeTable | Error>;
  warnings: Check[];
}

const before = (lsn: Position) => (BigInt(`0x${lsn}`) - 1n).toString(16).toUpperCase().padStart(lsn.length, '0');

export class CdcFollower implements Follower {
  readonly #layouts: Layouts<string[], Layout>;
  /** For each table, the instance that holds its next change, then any newer one. */
  #instances: Instance[][] = [];
  #historyChecked = false;

  constructor(
    readonly spec: SourceSpec,
    readonly sessions: Sessions,
    readonly tables: CapturedTable[],
  ) {
    this.#layouts = new Layouts(tables);
  }

  async refresh(after: Position): Promise<void> {
    const all = await this.#readInstances();
    this.#instances = all.map((instances, handle) => this.#needed(instances, handle, after));
    await this.#layouts.refresh(signsOf(all), (table, handle) => this.#readLayout(table, handle, all[handle]!));
    if (!this.#historyChecked && this.tables.length > 0) await this.#requireSameHistory(after);
    this.#historyChecked = true;
  }

  async verify(after: Position): Promise<void> {
    const all = await this.#readInstances();
    all.forEach((instances, handle) => this.#needed(instances, handle, after));
    this.#layouts.requireUnchanged(signsOf(all));
  }

  commits({ after, through }: Range, limit: number): Promise<CommitFacts[]> {
    return this.sessions.page(
      `SELECT TOP (@limit) ${selectLsn('start_lsn')}, ${selectTimeMs('tran_end_time')}, CONVERT(varchar(20), tran_id, 2), NULL
       FROM cdc.lsn_time_mapping WHERE start_lsn > @after AND start_lsn <= @through ORDER BY start_lsn`,
      { limit, after: lsnOf(after), through: lsnOf(through) },
    ) as Promise<CommitFacts[]>;
  }

  /** While a table has two instances, both get every change. The newer one is read from where it starts. */
  feeds(range: Range): Feed[] {
    return this.#instances.flatMap((instances, handle) =>
      instances.flatMap(({ name, low }, at) => {
        const after = later(later(range.after, this.tables[handle]!.since), before(low!));
        const nextLow = instances[at + 1]?.low;
        const through = nextLow && nextLow <= range.through ? before(nextLow) : range.through;
        if (after >= through) return [];
        const changeTable = this.#layouts.current[handle]!.changeTables.get(name)!;
        if (changeTable instanceof Error) throw changeTable;
        return [changeTable.read({ after, through })];
      }),
    );
  }

  async tend(): Promise<SourceHealth> {
    const job = (await checkCaptureJob(this.sessions)).map((found): Check => ({ ...found, result: 'warning' }));
    return { warnings: [...job, ...this.#layouts.current.flatMap(({ warnings }) => warnings)] };
  }

  async #readInstances(): Promise<Instance[][]> {
    const byTable = new Map<string, Instance[]>();
    for (const instance of await readInstances(this.sessions)) {
      const key = `${instance.sourceId}`;
      if (instance.low) byTable.set(key, [...(byTable.get(key) ?? []), instance]);
    }
    return this.tables.map((table) => {
      const instances = byTable.get(table.tableId.split('/')[0]!) ?? [];
      if (instances.length === 0) throw tableGap(table, 'was dropped, or CDC was disabled on it');
      if (instances[0]!.sourceSchema === table.schema && instances[0]!.sourceName === table.name) return instances;
      throw tableGap(table, 'was renamed', `Change the group to match. ${APPLY_FIX}`);
    });
  }

  #needed(instances: Instance[], handle: number, after: Position): Instance[] {
    const table = this.tables[handle]!;
    const first = instances.findLastIndex(({ low }) => low! <= later(after, table.since));
    if (first >= 0) return instances.slice(first);
    throw tableGap(
      table,
      'has changes that CDC clean-up removed before they were read, or its capture instance was replaced',
    );
  }

  async #readLayout(captured: CapturedTable, handle: number, instances: Instance[]): Promise<Layout> {
    const table = await requireTable(this.sessions, captured);
    const layout: Layout = { changeTables: new Map(), warnings: [] };
    for (const instance of instances) {
      const { ids, columns } = await readInstanceColumns(this.sessions, table, instance);
      try {
        const registered = ids.slice(0, registeredCount(captured, `${table.objectId}`, ids));
        const chosen = chosenColumns(captured, columns).filter(({ id }) => registered.includes(id));
        const left = chosenColumns(captured, table.columns).filter(
          ({ id, computed }) => !computed && !registered.includes(id),
        );
        if (captured.columns && left.length > 0)
          throw tableGap(captured, `is no longer captured with its column ${left[0]!.name}`);
        const fix = ids.length > registered.length ? APPLY_FIX : recaptureFix(table, instance);
        layout.warnings = uncapturedColumns(
          table,
          left.map(({ name }) => name),
          fix,
        );
        const shape = buildShape(table, chosen, { ...this.spec, database: 'sqlserver', tableId: captured.tableId });
        layout.changeTables.set(
          instance.name,
          new ChangeTable(this.sessions, instance.name, { handle, shape }, chosen, this.tables.length),
        );
      } catch (error) {
        layout.changeTables.set(instance.name, error as Error);
      }
    }
    return layout;
  }

  /** Every position of ours is a row of this table. A restored database uses the same LSNs for other commits. */
  async #requireSameHistory(position: Position): Promise<void> {
    const sql = 'SELECT 1 AS [found] FROM cdc.lsn_time_mapping WHERE start_lsn = @position';
    if (await this.sessions.queryOne(sql, { position: lsnOf(position) })) return;
    throw gap(
      `The database has no commit at LSN ${position}, which was read from it before. It may have been restored.`,
    );
  }
}

const signsOf = (all: Instance[][]) =>
  all.map((instances) => instances.map(({ changeTableId, version }) => `${changeTableId} ${version}`));
