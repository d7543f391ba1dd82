import { qualifiedName } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { eventTableOf, selectTables, targetSpecOf } from '@/server/control/applications';
import { pinChecks } from '@/server/control/hosts/checks';
import type { Application } from '@/server/control/metadata';
import { currentRegistrations } from '@/server/control/registrations';
import { messageOf, type TailraceError } from '@/server/errors';
import { compileDelivery } from '@/server/pipeline/delivery';
import { SECTIONS } from '@/server/schemas/config';
import { isPattern } from '@/server/schemas/table-pattern';
import { type ConfiguredTarget, usingTarget } from '@/server/targets';
import { failedCheck } from './changes';
import { type ApplicationDefinition, badConfig } from './definitions';
import { type GroupPlan, newId } from './plan-group';

export interface ApplicationPlan {
  definition: ApplicationDefinition;
  group: GroupPlan;
  target: ConfiguredTarget;
  checks: Check[];
}

export interface ApplicationRequest {
  definition: ApplicationDefinition;
  url: string;
  group: GroupPlan;
  prune: boolean;
  stored?: { row: Application; definition: ApplicationDefinition };
}

const NOT_REGISTERED_FIX = 'List it in the group, with status active and, unless the mode is real-time, condense part.';

export async function planApplication(request: ApplicationRequest): Promise<ApplicationPlan> {
  const { definition, url, group, stored } = request;
  const target = targetSpecOf(definition, url, stored?.row.id ?? newId());
  const tables = mapTables(request);
  const sameTarget = stored?.definition.config.target === definition.config.target && !group.coldStart;
  const before = sameTarget
    ? selectTables(stored.definition.config, await currentRegistrations(definition.config.group)).selected
    : [];
  const had = new Set(before.map(({ registration }) => qualifiedName(registration)));
  const loads = definition.config.initialLoad ? tables.filter((shape) => !had.has(qualifiedName(shape))) : [];
  const checks = await usingTarget(target, (opened) =>
    opened.check({ tables, loads, sourceInstance: group.instance }),
  ).catch((error) => [failedCheck(error)]);
  checks.push(...(await pinChecks(definition.config.host)));
  return { definition, group, target, checks };
}

function mapTables({ definition: { kind, name, config }, group, prune, stored }: ApplicationRequest) {
  const path = [SECTIONS[kind], name, 'tables'];
  if (config.until !== undefined && !stored && config.initialLoad && Date.parse(config.until) < Date.now()) {
    throw badConfig(
      [SECTIONS[kind], name, 'until'],
      'A load copies the tables as they are now, which is later.',
      'Set `initialLoad: false` to replay the log up to that time.',
    );
  }
  let unmatched: string[];
  let tables;
  try {
    const registrations = [...group.wanted, ...(prune ? [] : group.extra)];
    const selection = selectTables(config, registrations);
    eventTableOf(config, registrations);
    tables = selection.selected.map(
      ({ registration: { shape, columns }, map }) => compileDelivery(shape, { columns, map }, config).shape,
    );
    unmatched = selection.unmatched.filter((text) => !isPattern(text));
  } catch (error) {
    throw badConfig(path, messageOf(error), (error as TailraceError).fix);
  }
  if (unmatched[0])
    throw badConfig(path, `The group ${config.group} does not capture ${unmatched[0]} for it.`, NOT_REGISTERED_FIX);
  if (tables.length === 0)
    throw badConfig(path, `The group ${config.group} captures no table for it.`, NOT_REGISTERED_FIX);
  return tables;
}
