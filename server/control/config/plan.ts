import { qualifiedName } from '@/server/changes/table';
import { admitDocument } from '@/server/control/access/admit';
import { type Actor, authorize } from '@/server/control/actor';
import { planAlerts } from '@/server/control/alerts/settings';
import { importedTables } from '@/server/control/mappings/plan';
import { metadata } from '@/server/control/metadata';
import { notFound } from '@/server/control/groups';
import { planWorkflows } from '@/server/control/workflows/plan';
import { SECTIONS } from '@/server/schemas/config';
import { type Change, changeBetween, hasFailed, type Plan, type SectionPlan } from './changes';
import { badConfig, byName, declaredDefinitions, type Definitions, readStoredDefinitions } from './definitions';
import type { ConfigDocument } from './document';
import { type ApplicationPlan, planApplication } from './plan-application';
import { type GroupPlan, planGroup } from './plan-group';
import { registrationChange } from './plan-registrations';

export interface PlanOptions {
  /** Removes what the document lacks: everywhere, or only within the groups that it defines. */
  prune?: boolean | 'tables';
  /** A group to start afresh, from the source's present position and with an empty log. */
  coldStart?: string;
  /** With a cold start: the new log's password, or null for no encryption. Otherwise the old password stays. */
  logPassword?: string | null;
}

/** A plan with what applying it takes, secrets included. */
export interface WorkingPlan extends Plan {
  stored: Definitions;
  declared: Definitions;
  groups: GroupPlan[];
  applications: ApplicationPlan[];
  sections: SectionPlan[];
}

/** Changes nothing. */
export async function planConfig(actor: Actor, document: ConfigDocument, options: PlanOptions = {}): Promise<Plan> {
  authorize(actor, 'dba');
  const { changes, checks } = await workOutPlan(actor, await admitDocument(actor, document), options);
  return { changes, checks };
}

export async function workOutPlan(
  actor: Actor,
  document: ConfigDocument,
  { prune = false, coldStart, logPassword }: PlanOptions,
): Promise<WorkingPlan> {
  const stored = await readStoredDefinitions();
  const kept = prune === true ? undefined : stored;
  const declared = declaredDefinitions(document, kept);
  const connections = new Map([...(kept?.connections ?? []), ...declared.connections]);
  const groups = new Map([...(kept?.groups ?? []), ...declared.groups]);
  const applications = [...new Map([...(kept?.applications ?? []), ...declared.applications]).values()];
  if (coldStart !== undefined && !groups.has(coldStart)) throw notFound('group', coldStart, [...groups.values()]);
  refuseMoves(stored, declared, coldStart);

  const rows = byName(await (await metadata()).application.findMany());
  const encrypted = byName(
    await (await metadata()).group.findMany({ where: { sealedLogKey: { not: null } }, select: { name: true } }),
  );
  if (logPassword !== undefined && groups.get(coldStart ?? '')?.config.encryption?.password !== undefined) {
    throw badConfig(['groups', coldStart!, 'encryption'], 'The config already gives the password.', 'Change it there.');
  }
  const urlOf = (name: string) => connections.get(name)!.url;
  const moved = (name: string) => urlOf(name) !== stored.connections.get(name)?.url;
  const plan: WorkingPlan = {
    stored,
    declared,
    groups: [],
    applications: [],
    sections: [
      await planAlerts(actor, document, prune === true),
      await planWorkflows(actor, document, {
        all: { connections, groups, applications: byName(applications) },
        declared,
        prune: prune === true,
      }),
    ],
    changes: connectionChanges(stored, declared),
    checks: [],
  };

  for (const [name, definition] of groups) {
    const readers = applications.filter(({ config }) => config.group === name);
    const ownChange = declared.groups.has(name) || moved(definition.config.connection) || name === coldStart;
    const affected = readers.filter(
      (reader) => ownChange || declared.applications.has(reader.name) || moved(reader.config.target),
    );
    if (!ownChange && affected.length === 0) continue;

    const pruneTables = prune !== false && declared.groups.has(name);
    const newReaders = readers.filter(
      (reader) => reader.config.mode === 'real-time' && !rows.get(reader.name)?.origin,
    ).length;
    const group = await planGroup({
      definition,
      url: urlOf(definition.config.connection),
      coldStart: name === coldStart,
      prune: pruneTables,
      newReaders,
      imported: importedTables(readers),
      hasLogPassword: name === coldStart && logPassword !== undefined ? logPassword !== null : encrypted.has(name),
    });
    plan.groups.push(group);
    plan.changes.push(...groupChanges(group, stored, pruneTables));
    plan.checks.push(...group.checks.map((found) => ({ subject: `group ${name}`, ...found })));

    for (const reader of affected) {
      const [row, before] = [rows.get(reader.name), stored.applications.get(reader.name)];
      plan.changes.push(...changeBetween(reader.kind, reader.name, before?.config, reader.config));
      if (hasFailed(group.checks)) continue;
      const application = await planApplication({
        definition: reader,
        url: urlOf(reader.config.target),
        group,
        prune: pruneTables,
        stored: row && before && { row, definition: before },
      });
      plan.applications.push(application);
      plan.checks.push(...application.checks.map((found) => ({ subject: `${reader.kind} ${reader.name}`, ...found })));
    }
  }
  plan.changes.push(...leftovers(stored, declared, prune === true ? 'remove' : 'keep'));
  plan.changes.push(...plan.sections.flatMap(({ changes }) => changes));
  plan.checks.push(...plan.sections.flatMap(({ checks }) => checks));
  return plan;
}

/** Restart tokens and log files mean nothing to another source. */
function refuseMoves(stored: Definitions, declared: Definitions, coldStart: string | undefined): void {
  for (const { name, kind } of declared.connections.values()) {
    const before = stored.connections.get(name)?.kind ?? kind;
    if (before !== kind)
      throw badConfig(
        ['connections', name],
        `It is a ${before} connection, and cannot become a ${kind} one.`,
        'Give the new one another name.',
      );
  }
  for (const { name, config } of declared.groups.values()) {
    if (name === coldStart || (stored.groups.get(name)?.config ?? config).publication === config.publication) continue;
    const fix = `Start afresh with \`tailrace logger cold-start ${name} -f FILE\`.`;
    throw badConfig(
      ['groups', name, 'publication'],
      'Changes that are already in the WAL cannot be read through another publication.',
      fix,
    );
  }
  for (const { name, kind, config } of declared.applications.values()) {
    const before = stored.applications.get(name);
    if (!before || (before.kind === kind && before.config.group === config.group)) continue;
    throw badConfig(
      [SECTIONS[kind], name],
      `It exists as ${before.kind === 'publisher' ? 'a' : 'an'} ${before.kind} of the group ${before.config.group}.`,
      'Give the new one another name.',
    );
  }
}

function connectionChanges(stored: Definitions, declared: Definitions): Change[] {
  return [...declared.connections.values()].flatMap(({ name, url }) => {
    const before = stored.connections.get(name);
    return changeBetween('connection', name, before && { url: before.url }, { url });
  });
}

function groupChanges(
  { definition: { name, config }, coldStart, wanted, extra }: GroupPlan,
  stored: Definitions,
  prune: boolean,
): Change[] {
  const own: Change[] = coldStart
    ? [{ action: 'update', kind: 'group', name, detail: 'cold start' }]
    : changeBetween('group', name, stored.groups.get(name)?.config, config);
  return [
    ...own,
    ...wanted.flatMap((table) => registrationChange(name, table)),
    ...extra.map((table): Change => ({
      action: prune ? 'remove' : 'keep',
      kind: 'registration',
      name: `${name}/${qualifiedName(table)}`,
    })),
  ];
}

/** In the order in which they can be removed. */
function leftovers(stored: Definitions, declared: Definitions, action: Change['action']): Change[] {
  const lacking = <Item extends { name: string }>(before: Map<string, Item>, after: Map<string, Item>) =>
    [...before.values()].filter(({ name }) => !after.has(name));
  return [
    ...lacking(stored.applications, declared.applications).map(({ kind, name }) => ({ action, kind, name })),
    ...lacking(stored.groups, declared.groups).map(({ name }): Change => ({ action, kind: 'group', name })),
    ...lacking(stored.connections, declared.connections).map(({ name }): Change => ({
      action,
      kind: 'connection',
      name,
    })),
  ];
}
