import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { encryptLog } from '@/server/control/log-key';
import { DbNull, metadata, toJson } from '@/server/control/metadata';
import { raiseRevision } from '@/server/control/registrations';
import { takeFootprints } from '@/server/control/schema-changes/footprints';
import { awaitWorkers, handToLogger } from '@/server/control/workers/adoption';
import { usingSource } from '@/server/sources';
import type { Notify, Source } from '@/server/sources/source';
import type { ApplicationPlan } from './plan-application';
import type { GroupPlan } from './plan-group';
import { selectionOf } from './plan-registrations';
import { sealSecrets } from './secret-values';
import { endRegistrations, startsCapture, storeRegistrations } from './store-registrations';

export interface GroupWork {
  plan: GroupPlan;
  applications: ApplicationPlan[];
  prune: boolean;
  notify: Notify;
}

/** Each step can be repeated, and the metadata names what the source is given before it is, so a crash strands nothing. */
export function applyGroup({ plan, applications, prune, notify }: GroupWork): Promise<void> {
  return usingSource(plan.source, async (source) => {
    const database = await metadata();
    const { name, config, template } = plan.definition;
    const settings = {
      connectionName: config.connection,
      mode: config.mode,
      config: toJson(template),
      sealedSecrets: sealSecrets(plan.definition),
    };
    if (!plan.origin)
      await database.group.upsert({
        where: { name },
        create: { name, captureId: plan.source.captureId, ...settings },
        update: settings,
      });

    await encryptLog(name, config.encryption?.password);
    const { origin, since } = await startCapture(plan, source, notify);
    const pruned = prune ? plan.extra : [];
    await database.$transaction(async (transaction) => {
      await transaction.group.update({ where: { name }, data: { ...settings, origin: toJson(origin) } });
      await endRegistrations(transaction, pruned);
      await storeRegistrations(transaction, name, plan.wanted, since);
      // With its maps, so that no worker sees one change without the other.
      for (const application of applications) {
        const moved = { name: application.definition.name, targetName: { not: application.definition.config.target } };
        await transaction.application.updateMany({ where: moved, data: { checkpoint: DbNull } });
        await transaction.application.updateMany({
          where: { name: application.definition.name },
          data: applicationSettings(application),
        });
      }
      await raiseRevision(transaction, name);
    });
    await takeFootprints(source, name, plan.wanted.map(qualifiedName), since.position);
    await handToLogger(name, notify);
    for (const application of applications) await applyApplication(application, source, notify);
    await raiseRevision(database, name);
    await awaitWorkers(name, notify);

    // Only now, or a running reader would take their absence for a gap.
    const ended = [
      ...pruned,
      ...plan.wanted.flatMap(({ status, replaced }) => (status === 'inactive' && replaced) || []),
    ];
    if (ended.length > 0) await source.removeTables(ended.map(selectionOf));
  });
}

async function startCapture(
  plan: GroupPlan,
  source: Source,
  notify: Notify,
): Promise<{ origin: Checkpoint; since: Checkpoint }> {
  const added = plan.wanted.filter(
    (table) => startsCapture(table) || (table.status === 'active' && table.replicaIdentity),
  );
  const since = await source.addTables(added.map(selectionOf), notify);
  const origin = plan.origin ?? (await source.createReader(plan.source.captureId, notify));
  // Adding a table can give it its id.
  const shapes = new Map((await source.describe(added.map(selectionOf))).map((shape) => [qualifiedName(shape), shape]));
  for (const table of added) table.shape = shapes.get(qualifiedName(table))!;
  return { origin, since: since.position > origin.position ? since : origin };
}

function applicationSettings({ definition }: ApplicationPlan) {
  const { config, template } = definition;
  return {
    targetName: config.target,
    mode: config.mode,
    config: toJson(template),
    sealedSecrets: sealSecrets(definition),
  };
}

async function applyApplication(plan: ApplicationPlan, source: Source, notify: Notify): Promise<void> {
  const { name, kind, config } = plan.definition;
  const { application } = await metadata();
  const create = {
    name,
    kind,
    id: plan.target.applicationId,
    groupName: config.group,
    directives: {},
    ...applicationSettings(plan),
  };
  const { id, origin } = await application.upsert({ where: { name }, create, update: {} });
  if (config.mode === 'real-time' && !origin) {
    await application.update({ where: { name }, data: { origin: toJson(await source.createReader(id, notify)) } });
  } else if (config.mode !== 'real-time' && origin) {
    await source.dropReader(id);
    await application.update({ where: { name }, data: { origin: DbNull } });
  }
}
