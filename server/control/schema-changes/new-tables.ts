import { qualifiedName } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import type { Actor } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { applyGroup } from '@/server/control/config/apply-group';
import { failedCheck } from '@/server/control/config/changes';
import { type Definitions, readStoredDefinitions } from '@/server/control/config/definitions';
import { planApplication } from '@/server/control/config/plan-application';
import { type GroupPlan, planGroup } from '@/server/control/config/plan-group';
import { metadata, toJson } from '@/server/control/metadata';
import { withLock } from '@/server/control/workers/lease';
import type { ApplicationConfig } from '@/server/schemas/config';
import { recordFindings } from './record';

/** By qualified name, the tables that match a pattern and could not be registered. */
export type SkippedTables = Record<string, Pick<Check, 'message' | 'fix'>>;

const WATCHER: Actor = { name: 'schema watcher', role: 'dba' };
const quietly = () => undefined;

/** Registers each of these tables that passes the checks of an `apply`, and notes why the others do not. */
export function registerNewTables(groupName: string, names: string[]): Promise<void> {
  return withLock('config', quietly, async () => {
    const stored = await readStoredDefinitions();
    const skipped: SkippedTables = {};
    // Halving finds the tables that are at fault, so that they hold up no other.
    const register = async (some: string[], others: string[]): Promise<void> => {
      const plan = await planFor(stored, groupName, some, others);
      if ('wanted' in plan) return apply(plan);
      if (some.length === 1) return void (skipped[some[0]!] = { message: plan.message, fix: plan.fix });
      const [first, second] = [some.slice(0, some.length >> 1), some.slice(some.length >> 1)];
      await register(first, [...others, ...second]);
      await register(second, [...others, ...Object.keys(skipped)]);
    };
    if (names.length > 0 && stored.groups.has(groupName)) await register(names, []);
    await (await metadata()).group.updateMany({ where: { name: groupName }, data: { skippedTables: toJson(skipped) } });
  });
}

/** A plan that registers `names` and changes nothing else, or the first check that it fails. */
async function planFor(
  stored: Definitions,
  groupName: string,
  names: string[],
  left: string[],
): Promise<GroupPlan | Check> {
  const definition = stored.groups.get(groupName)!;
  const { config } = definition;
  const urlOf = (connection: string) => stored.connections.get(connection)!.url;
  const failed = (checks: Check[]) => checks.find(({ result }) => result === 'failed');
  const group = await planGroup({
    definition: { ...definition, config: { ...config, exclude: [...config.exclude, ...left] } },
    url: urlOf(config.connection),
    coldStart: false,
    prune: false,
    hasLogPassword: true,
    newReaders: 0,
  });
  const wanted = group.wanted.filter((table) => !table.existing && names.includes(qualifiedName(table)));
  let fault = failed(group.checks);
  for (const row of await (await metadata()).application.findMany({ where: { groupName } })) {
    if (fault) break;
    const reader = stored.applications.get(row.name)!;
    if (wanted.some(({ replaced }) => replaced) && !loadsUnasked(reader.config)) {
      const message = `It has gained a column, which takes a load that ${row.name} does not start by itself.`;
      return { name: 'new-column', result: 'failed', message, fix: 'Run `tailrace apply`, then reload the table.' };
    }
    const request = { definition: reader, url: urlOf(reader.config.target), group, prune: false };
    fault = await planApplication({ ...request, stored: { row, definition: reader } }).then(
      ({ checks }) => failed(checks),
      failedCheck,
    );
  }
  return fault ?? { ...group, definition, wanted };
}

function loadsUnasked({ schemaChanges, initialLoad, until, tables }: ApplicationConfig): boolean {
  const mirrors = tables.every(({ style = 'mirror' }) => style === 'mirror');
  return schemaChanges === 'follow' && initialLoad && until === undefined && mirrors;
}

async function apply(plan: GroupPlan): Promise<void> {
  if (plan.wanted.length === 0) return;
  const { name } = plan.definition;
  const findings = plan.wanted.flatMap((table) =>
    table.replaced ? [] : { table, before: null, after: table.shape, unlogged: [] },
  );
  // First, so that no application sees a table before it knows whether to hold it.
  await (await metadata()).$transaction((transaction) => recordFindings(transaction, name, findings, ''));
  await applyGroup({ plan, applications: [], prune: false, notify: quietly });
  await audit(WATCHER, 'register', `group ${name}`, { after: plan.wanted.map(qualifiedName) });
}
