import { requirePassed } from '@/server/checks';
import { admitDocument } from '@/server/control/access/admit';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { metadata } from '@/server/control/metadata';
import { sealSecret } from '@/server/control/secrets';
import { withLock } from '@/server/control/workers/lease';
import type { Notify } from '@/server/sources/source';
import { applyGroup } from './apply-group';
import type { Change, Plan } from './changes';
import type { Definitions } from './definitions';
import type { ConfigDocument } from './document';
import { type PlanOptions, type WorkingPlan, workOutPlan } from './plan';
import { discardCapture, removeApplication, removeConnection, removeGroup, type RemoveOptions } from './remove';

export interface ApplyOptions extends PlanOptions, RemoveOptions {
  /** Called before anything is changed. */
  onPlan?: (plan: Plan) => void;
  notify?: Notify;
}

/** Changes nothing unless every check passes. Once it returns, every later commit to the config's tables is captured. */
export async function applyConfig(
  actor: Actor,
  document: ConfigDocument | (() => Promise<ConfigDocument>),
  options: ApplyOptions = {},
): Promise<Plan> {
  authorize(actor, 'dba');
  const { notify = () => undefined } = options;
  return withLock('config', notify, async () => {
    const given = typeof document === 'function' ? await document() : document;
    const plan = await workOutPlan(actor, await admitDocument(actor, given), options);
    const { changes, checks } = plan;
    options.onPlan?.({ changes, checks });
    requirePassed(checks.map((found) => ({ ...found, message: `${found.subject}: ${found.message}` })));

    const removed = (...kinds: Change['kind'][]) =>
      changes.filter(({ action, kind }) => action === 'remove' && kinds.includes(kind));
    for (const { name } of removed('extraction', 'publisher')) await removeApplication(actor, name, options);
    for (const { name } of removed('group')) await removeGroup(actor, name, options);
    for (const { coldStart, definition, source } of plan.groups) {
      if (coldStart && plan.stored.groups.has(definition.name))
        await discardCapture(definition.name, source.captureId, options);
    }
    await storeConnections(actor, plan);
    for (const group of plan.groups) {
      const applications = plan.applications.filter((application) => application.group === group);
      await applyGroup({
        plan: group,
        applications,
        prune: !!options.prune && plan.declared.groups.has(group.definition.name),
        notify,
      });
    }
    for (const { name } of removed('connection')) await removeConnection(actor, name);
    await auditChanges(actor, plan);
    for (const section of plan.sections) await section.apply();
    return { changes, checks };
  });
}

async function storeConnections(actor: Actor, { declared, stored }: WorkingPlan): Promise<void> {
  const { connection } = await metadata();
  for (const { url, ...facts } of declared.connections.values()) {
    const confined = url === stored.connections.get(facts.name)?.url ? undefined : !actor.local;
    const row = { ...facts, confined, sealedUrl: sealSecret(url) };
    await connection.upsert({ where: { name: row.name }, create: row, update: row });
  }
}

async function auditChanges(actor: Actor, { changes, stored, declared }: WorkingPlan): Promise<void> {
  const templateIn = ({ connections, groups, applications }: Definitions, { kind, name }: Change) => {
    if (kind !== 'connection') return (kind === 'group' ? groups : applications).get(name)?.template;
    return connections.has(name) ? { url: connections.get(name)!.template } : undefined;
  };
  for (const change of changes) {
    if (['workflow', 'alerts'].includes(change.kind)) continue;
    if (change.kind === 'registration' || (change.action !== 'create' && change.action !== 'update')) continue;
    await audit(actor, change.action, `${change.kind} ${change.name}`, {
      before: templateIn(stored, change),
      after: templateIn(declared, change),
    });
  }
  const registrations = changes.filter(({ kind, action }) => kind === 'registration' && action !== 'keep');
  if (registrations.length > 0) await audit(actor, 'update', 'registrations', { after: registrations });
}
