import { qualifiedName } from '@/server/changes/table';
import { requirePassed } from '@/server/checks';
import type { Actor } from '@/server/control/actor';
import { requireApplication } from '@/server/control/applications';
import type { ConfigDocument } from '@/server/control/config/document';
import { planConfig } from '@/server/control/config/plan';
import { requireGroup } from '@/server/control/groups';
import { metadata } from '@/server/control/metadata';
import { TailraceError } from '@/server/errors';
import type { ExtractSpec } from '@/server/pipeline/specs';
import { type Placement, readPlacements } from '@/server/pipeline/verify/hand-over';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { reverseNameOf } from './echo';

/** The config that carries the target's changes back to the source, checked on both servers. Nothing is changed. */
export async function planReverse(actor: Actor, name: string, spec: ExtractSpec): Promise<ConfigDocument> {
  const refuse = (why: string) =>
    new TailraceError('bad-config', `${name} cannot be reversed: ${why}.`, 'Cut over without the reverse flow.');
  const [sourceKind, targetKind] = [connectionKind(spec.source.url), connectionKind(spec.target.url)];
  if (!isSqlTarget(sourceKind)) throw refuse('only PostgreSQL and MySQL can be written to');
  const placements = await readPlacements(spec);
  const reshaped = placements.find((placement) => !isCopy(placement));
  if (reshaped) throw refuse(`the mapping of ${qualifiedName(reshaped.table.shape)} renames or changes its data`);
  const keepsSchemas =
    sourceKind === 'postgres' &&
    targetKind === 'postgres' &&
    placements.every(({ table, target }) => table.shape.schema === target.schema);
  const [targetSchema, ...others] = keepsSchemas ? [] : new Set(placements.map(({ table }) => table.shape.schema));
  if (others.length > 0) throw refuse('it brings several schemas into one');

  const reverse = reverseNameOf(name);
  const { group, application } = await metadata();
  const where = { name: reverse };
  if ((await group.count({ where })) + (await application.count({ where })) > 0)
    throw refuse(`there is already a group or an extraction named ${reverse}`);
  const { config } = await requireApplication(name);
  const tables = placements.map(({ table, target }) =>
    targetKind === 'postgres' && table.shape.key.length === 0
      ? { name: qualifiedName(target), replicaIdentity: 'full' }
      : qualifiedName(target),
  );
  const source = (await requireGroup(config.group)).config.connection;
  const values = {
    groups: { [reverse]: { connection: config.target, tables } },
    extractions: {
      [reverse]: { group: reverse, target: source, initialLoad: false, ...(targetSchema && { targetSchema }) },
    },
  };
  const { checks } = await planConfig(actor, { values });
  requirePassed(checks.map((found) => ({ ...found, message: `${found.subject}: ${found.message}` })));
  return { values };
}

function isCopy({ table: { shape }, mapping, target }: Placement): boolean {
  const keepsNames = shape.columns.every(({ name }, at) => mapping.shape.columns[at]?.name === name);
  return mapping.unchanged && keepsNames && target.name === shape.name;
}
