import { qualifiedName } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { eventTableOf, selectTables, targetSpecOf } from '@/server/control/applications';
import { pinChecks } from '@/server/control/hosts/checks';
import { checkMappings, mappingsOf, mappingWarnings } from '@/server/control/mappings/plan';
import type { Application } from '@/server/control/metadata';
import { currentRegistrations } from '@/server/control/registrations';
import { messageOf, type TailraceError } from '@/server/errors';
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

const NOT_REGISTERED_FIX =
  'List it in the group, with status active and, unless the mode is real-time, condense part. Or add `register: true`.';

export async function planApplication(request: ApplicationRequest): Promise<ApplicationPlan> {
  const { definition, url, group, stored } = request;
  const target = targetSpecOf(definition, url, stored?.row.id ?? newId());
  const tables = mapTables(request);
  const sameTarget = stored?.definition.config.target === definition.config.target && !group.coldStart;
  const before = sameTarget
    ? mappingsOf(stored.definition.config, await currentRegistrations(definition.config.group))
    : [];
  const had = new Set(before.map(({ shape }) => qualifiedName(shape)));
  const loads = definition.config.initialLoad ? tables.filter((shape) => !had.has(qualifiedName(shape))) : [];
  const checks = await usingTarget(target, (opened) =>
    opened.check({ tables, loads, sourceInstance: group.instance }),
  ).catch((error) => [failedCheck(error)]);
  checks.push(...(await pinChecks(definition.config.host)));
  const after = mappingsOf(definition.config, registrationsOf(request));
  checks.push(...mappingWarnings(before, after, definition.config.initialLoad));
  return { definition, group, target, checks };
}

const registrationsOf = ({ group, prune }: ApplicationRequest) => [...group.wanted, ...(prune ? [] : group.extra)];

function mapTables(request: ApplicationRequest) {
  const { definition, stored } = request;
  const { kind, name, config } = definition;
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
    const registrations = registrationsOf(request);
    const selection = selectTables(config, registrations);
    eventTableOf(config, registrations);
    tables = checkMappings(config, registrations);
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
