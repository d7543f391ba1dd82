import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication, selectTables } from '@/server/control/applications';
import { fromJson, metadata } from '@/server/control/metadata';
import { currentRegistrations } from '@/server/control/registrations';
import { type Cursor, type Slice, sliceOf } from '@/server/control/views/paging';
import { describeShapeChanges } from '@/server/control/views/shape-changes';
import type { TableMapping } from '@/server/mapping/extraction-map';
import { type SchemaChangeState, WAITING_STATES } from '@/server/schemas/schema-changes';
import { effectsOf } from './effects';
import type { SkippedTables } from './new-tables';
import { type RecordedChange, recordedChange } from './stance';

export interface SchemaChangeView {
  id: number;
  application: string;
  kind: string;
  table: string;
  at: string;
  state: SchemaChangeState;
  decidedBy: string | null;
  /** What happened in the source. */
  changes: string[];
  /** What following it does to the application's target. */
  effects: string[];
}

export interface SchemaChanges {
  /** Those that wait for a decision, oldest first. */
  waiting: SchemaChangeView[];
  /** The others. */
  past: Slice<SchemaChangeView>;
  /** Tables that match a pattern and could not be registered. */
  skipped: { group: string; table: string; message: string; fix?: string }[];
}

const MOST_WAITING = 500;

/** Of one application, or of all. */
export async function listSchemaChanges(
  actor: Actor,
  applicationName?: string,
  cursor: Cursor = {},
): Promise<SchemaChanges> {
  authorize(actor, 'viewer');
  const { schemaChange, group } = await metadata();
  const groupName =
    applicationName === undefined ? undefined : (await requireApplication(applicationName)).row.groupName;
  const waiting = await schemaChange.findMany({
    where: { applicationName, state: { in: WAITING_STATES } },
    orderBy: { id: 'asc' },
    take: MOST_WAITING,
  });
  const past = await sliceOf(
    cursor,
    (id, order, take) =>
      schemaChange.findMany({
        where: { applicationName, id, state: { notIn: WAITING_STATES } },
        orderBy: { id: order },
        take,
      }),
    ({ id }) => id,
  );
  const views = await viewsOf([...waiting, ...past.items].map(recordedChange));
  const groups = await group.findMany({ where: { name: groupName }, select: { name: true, skippedTables: true } });
  return {
    waiting: views.slice(0, waiting.length),
    past: { ...past, items: views.slice(waiting.length) },
    skipped: groups.flatMap(({ name, skippedTables }) =>
      Object.entries(fromJson<SkippedTables | null>(skippedTables) ?? {}).map(([table, why]) => ({
        group: name,
        table,
        ...why,
      })),
    ),
  };
}

async function viewsOf(changes: RecordedChange[]): Promise<SchemaChangeView[]> {
  const views = new Map<RecordedChange, SchemaChangeView>();
  for (const name of new Set(changes.map(({ applicationName }) => applicationName))) {
    const application = await requireApplication(name);
    const { selected } = selectTables(application.config, await currentRegistrations(application.row.groupName));
    const mappings = new Map<string, TableMapping>(
      selected.map(({ registration, map }) => [qualifiedName(registration), { columns: registration.columns, map }]),
    );
    for (const change of changes.filter(({ applicationName }) => applicationName === name)) {
      const { id, tableName: table, state, decidedBy, before, after, unlogged } = change;
      const mapping = mappings.get(table);
      views.set(change, {
        id,
        application: name,
        kind: application.row.kind,
        table,
        at: change.at.toISOString(),
        state,
        decidedBy,
        changes: before
          ? [...describeShapeChanges(before, after), ...unlogged.map(({ what }) => what)]
          : ['Created the table'],
        effects: mapping ? effectsOf(application, change, mapping) : [],
      });
    }
  }
  return changes.map((change) => views.get(change)!);
}
