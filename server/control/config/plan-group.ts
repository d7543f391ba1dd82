import { randomBytes } from 'node:crypto';
import { OWN_TABLE_PREFIX, qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { type Check, check } from '@/server/checks';
import { sourceSpecOf } from '@/server/control/groups';
import { archiveChecks, pinChecks } from '@/server/control/hosts/checks';
import { fromJson, metadata } from '@/server/control/metadata';
import { condenseFullNote, type CurrentRegistration, currentRegistrations } from '@/server/control/registrations';
import type { RegistrationConfig } from '@/server/schemas/config';
import { findColumn, isPattern, TableIndex } from '@/server/schemas/table-pattern';
import { usingSource } from '@/server/sources';
import type { Source, SourceSpec } from '@/server/sources/source';
import { failedCheck, hasFailed } from './changes';
import { badConfig, type GroupDefinition } from './definitions';
import { type DescribedTable, matchRegistrations, selectionOf, type WantedRegistration } from './plan-registrations';

export interface GroupPlan {
  definition: GroupDefinition;
  source: SourceSpec;
  /** Where capture began, if it has and is to go on. */
  origin?: Checkpoint;
  coldStart: boolean;
  checks: Check[];
  /** The rest is filled in only if the checks pass. */
  instance: string;
  wanted: WantedRegistration[];
  /** Registrations that the config does not name. */
  extra: CurrentRegistration[];
}

export interface GroupRequest {
  definition: GroupDefinition;
  url: string;
  coldStart: boolean;
  prune: boolean;
  /** It has one from a cold start, or is given one now. */
  hasLogPassword: boolean;
  /** How many real-time extractions will start to read from the source. */
  newReaders: number;
  /** Tables that its applications register, where its own config does not. */
  imported?: RegistrationConfig[];
}

/** Lowercase letters and digits, as slot names need. */
export function newId(): string {
  return randomBytes(8).toString('hex');
}

export async function planGroup(request: GroupRequest): Promise<GroupPlan> {
  const { definition, url, coldStart } = request;
  const row = coldStart ? null : await (await metadata()).group.findUnique({ where: { name: definition.name } });
  if (definition.config.encryption && !definition.config.encryption.password && !request.hasLogPassword) {
    throw badConfig(['groups', definition.name, 'encryption'], 'It has no password.', 'Add `password: "${NAME}"`.');
  }
  const plan: GroupPlan = {
    definition,
    source: sourceSpecOf(definition.config, url, row?.captureId ?? newId()),
    origin: (row && fromJson<Checkpoint | null>(row.origin)) ?? undefined,
    coldStart,
    checks: [],
    instance: '',
    wanted: [],
    extra: [],
  };
  await usingSource(plan.source, (source) => inspect(plan, source, request)).catch((error) =>
    plan.checks.push(failedCheck(error)),
  );
  plan.checks.push(
    ...(await pinChecks(definition.config.host, row)),
    ...(await archiveChecks(definition.config, plan.source.captureId, row)),
  );
  return plan;
}

async function inspect(plan: GroupPlan, source: Source, { prune, newReaders, imported }: GroupRequest): Promise<void> {
  plan.instance = await source.instance();
  if (plan.origin) {
    // Otherwise a mistyped URL would register every table afresh.
    await source
      .verifyReader(plan.source.captureId, plan.origin)
      .catch((error) => plan.checks.push(failedCheck(error, 'capture-point')));
    if (hasFailed(plan.checks)) return;
  }
  const tables = await chooseTables(plan, source, imported);
  const active = tables.filter(({ entry }) => entry.status === 'active').map(({ selection }) => selection);
  plan.checks.push(...(await source.check(active, newReaders + (plan.origin ? 0 : 1))));
  if (hasFailed(plan.checks)) return;

  const shapes = await source.describe(tables.map(({ selection }) => selection));
  const described = tables.map((table, at) => ({ ...table, shape: shapes[at]! }));
  Object.assign(
    plan,
    matchRegistrations(described, plan.coldStart ? [] : await currentRegistrations(plan.definition.name)),
  );
  for (const table of plan.wanted.filter(({ condense }) => condense === 'full')) {
    plan.checks.push({ name: 'condense', result: 'warning', ...condenseFullNote(qualifiedName(table)) });
  }
  if (!prune) plan.checks.push(...renamedTables(plan));
}

async function chooseTables(
  { definition, checks }: GroupPlan,
  source: Source,
  imported: RegistrationConfig[] = [],
): Promise<Omit<DescribedTable, 'shape'>[]> {
  const { name, config } = definition;
  const listed = (await source.listTables()).map((table) => ({
    ...table,
    byPattern: table.byPattern && !isOwnTable(table.name),
  }));
  const index = new TableIndex(listed);
  const { chosen, unmatched } = index.select(config.tables, config.exclude);
  for (const [table, entry] of index.select(imported, config.exclude).chosen)
    if (!chosen.has(table)) chosen.set(table, entry);
  for (const entry of unmatched) {
    const message = `The source has no table ${entry.name}.`;
    const fix = "Check the name, the database in the connection URL and the user's grants.";
    if (!isPattern(entry.name) || chosen.size === 0) throw badConfig(['groups', name, 'tables'], message, fix);
    checks.push(check('table-pattern', '', { message, fix, warning: true }));
  }

  const tables = [...chosen].map(([table, entry]) => ({ entry, selection: selectionOf({ ...entry, ...table }) }));
  const narrowed = tables.map(({ selection }) => selection).filter(({ columns }) => columns);
  const whole =
    narrowed.length > 0
      ? await source.describe(narrowed.map((selection) => ({ ...selection, columns: undefined })))
      : [];
  narrowed.forEach((selection, at) => {
    selection.columns = selection.columns!.map((typed) => findColumn(whole[at]!.columns, typed)?.name ?? typed).sort();
  });
  return tables;
}

const isOwnTable = (name: string) => name.toLowerCase().startsWith(OWN_TABLE_PREFIX);

/** One table's changes can go under only one name. */
function renamedTables({ wanted, extra }: GroupPlan): Check[] {
  const oldNames = new Map(
    extra.filter(({ status }) => status === 'active').map((old) => [old.shape.tableId, qualifiedName(old)]),
  );
  return wanted.flatMap((table): Check[] => {
    const oldName = oldNames.get(table.shape.tableId);
    const message = `${qualifiedName(table)} is registered under its old name, ${oldName}.`;
    return oldName
      ? [
          {
            name: 'table-renamed',
            result: 'failed',
            message,
            fix: 'Apply with --prune, which ends the old registration.',
          },
        ]
      : [];
  });
}
