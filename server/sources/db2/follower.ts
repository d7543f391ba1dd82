import type { Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { Layouts, registeredCount, uncapturedColumns } from '@/server/sources/change-tables/layouts';
import { type CommitFacts, type Feed, type Follower, later, type Range } from '@/server/sources/change-tables/method';
import { APPLY_FIX, tableGap } from '@/server/sources/driver/faults';
import { buildShape, chosenColumns, fault } from '@/server/sources/driver/tables';
import type { CapturedTable, SourceHealth, SourceSpec } from '@/server/sources/source';
import { CAPTURE_FIX, type Control, type Registration } from './control-tables';
import { CdTable } from './feed';
import type { PruningHolds } from './holds';
import { ADD_COLUMN_FIX, readRegisteredTable, registerFix, registrationFault } from './registered-table';

/** A dead Capture looks just like a quiet database, so one that has been still for this long gets a signal. */
const STILL_MS = 300_000;

export class Db2Follower implements Follower {
  readonly #layouts: Layouts<unknown, { cdTable: CdTable; warnings: Check[] }>;
  #last = { captured: '', sinceMs: 0, signalled: false };

  constructor(
    readonly spec: SourceSpec,
    readonly control: Control,
    readonly holds: PruningHolds,
    readonly tables: CapturedTable[],
    readonly readerId: string,
  ) {
    this.#layouts = new Layouts(tables);
  }

  async refresh(after: Position): Promise<void> {
    const registrations = await this.#requireKept(after);
    const read = (table: CapturedTable, handle: number) => this.#readLayout(table, handle, registrations[handle]!);
    await this.#layouts.refresh(registrations.map(signOf), read);
  }

  async verify(after: Position): Promise<void> {
    this.#layouts.requireUnchanged((await this.#requireKept(after)).map(signOf));
  }

  commits(range: Range, limit: number): Promise<CommitFacts[]> {
    return this.control.commits(range, limit);
  }

  feeds({ after, through }: Range): Feed[] {
    return this.tables.flatMap(({ since }, handle) => {
      const range = { after: later(after, since), through };
      return range.after < through ? [this.#layouts.current[handle]!.cdTable.read(range)] : [];
    });
  }

  async tend(): Promise<SourceHealth> {
    const warnings = this.#layouts.current.flatMap((layout) => layout.warnings);
    const captured = await this.control.captured();
    if (captured !== this.#last.captured) this.#last = { captured, sinceMs: performance.now(), signalled: false };
    const stillMs = performance.now() - this.#last.sinceMs;
    if (stillMs > STILL_MS && !this.#last.signalled) {
      await this.control.signal('USER', 'TAILRACE', 'heartbeat');
      this.#last.signalled = true;
    }
    if (stillMs > 2 * STILL_MS) warnings.push(fault('capture-program', 'Capture does not answer.', CAPTURE_FIX, true));
    return { warnings };
  }

  async #requireKept(after: Position): Promise<Registration[]> {
    await this.holds.verify(this.readerId, after);
    const all = new Map((await this.control.registrations()).map((found) => [keyOf(found), found]));
    return this.tables.map((table) => {
      const registration = all.get(keyOf(table));
      if (!registration?.version)
        throw tableGap(table, 'was dropped or renamed, or is no longer registered with Capture');
      const { state, stateInfo, low } = registration;
      if (state !== 'A')
        throw tableGap(table, `is no longer captured: its registration is in state ${state} ${stateInfo ?? ''}`.trim());
      if (low !== null && low <= later(after, table.since)) return registration;
      throw tableGap(table, 'has changes that were pruned before they were read, or its capture was started anew');
    });
  }

  async #readLayout(captured: CapturedTable, handle: number, registration: Registration) {
    const table = await readRegisteredTable(this.control, captured, registration);
    const count = registeredCount(
      captured,
      table.identity,
      table.columns.map(({ name }) => name),
    );
    const refused = registrationFault(table);
    if (refused) throw tableGap(captured, refused, registerFix(captured));
    const lost = table.uncaptured.find((name) => captured.columns?.includes(name));
    if (lost) throw tableGap(captured, `is no longer captured with its column ${lost}`);
    const chosen = chosenColumns(captured, table.columns.slice(0, count));
    const shape = buildShape(table, chosen, { ...this.spec, database: 'db2', tableId: captured.tableId });
    const warnings = [
      ...uncapturedColumns(
        table,
        table.columns.slice(count).map(({ name }) => name),
        APPLY_FIX,
      ),
      ...uncapturedColumns(table, captured.columns ? [] : table.uncaptured, ADD_COLUMN_FIX),
    ];
    return {
      cdTable: new CdTable(this.control, registration, { handle, shape }, chosen, this.tables.length),
      warnings,
    };
  }
}

const keyOf = ({ schema, name }: { schema: string; name: string }) => `${schema}\0${name}`;
const signOf = ({ low, state, stateInfo, ...settings }: Registration) => settings;
