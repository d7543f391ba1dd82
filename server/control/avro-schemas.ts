import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { compileMapping } from '@/server/mapping/extraction-map';
import type { KafkaOptions } from '@/server/schemas/kafka-options';
import { TableIndex } from '@/server/schemas/table-pattern';
import type { MessageSchema } from '@/server/targets/kafka/message-schemas';
import { publisherSpecOf } from '@/server/targets/kafka/settings';
import { type Actor, authorize } from './actor';
import { requireApplication, selectTables } from './applications';
import { audit } from './audit';
import { metadata } from './metadata';
import { currentRegistrations } from './registrations';
import { stanceOf, unsettledChanges } from './schema-changes/stance';
import { restartWorker } from './workers/commands';

export type { MessageSchema };

async function readSchemas(name: string, pattern: string, refresh: boolean): Promise<MessageSchema[]> {
  const { row, config, target } = await requireApplication(name);
  if (row.kind !== 'publisher') {
    throw new TailraceError('not-found', `${name} is an extraction, and has no messages.`, 'Name a publisher.');
  }
  const { selected } = selectTables(config, await currentRegistrations(row.groupName));
  const unsettled = await unsettledChanges(name);
  const shapes = selected.flatMap(({ registration, map }) => {
    const { shape, columns } = registration;
    const stance = stanceOf(config, registration, { map }, unsettled);
    return stance ? compileMapping(shape, { columns, map, pinned: stance.pinned }).shape : [];
  });
  const chosen = [...new TableIndex(shapes).select([{ name: pattern }]).chosen.keys()];
  if (chosen.length === 0) {
    const fix = `Its tables include ${shapes.slice(0, 10).map(qualifiedName).join(', ')}.`;
    throw new TailraceError('not-found', `${name} publishes no table ${pattern}.`, fix);
  }
  const { messageSchemas } = await import('@/server/targets/kafka/message-schemas');
  return messageSchemas(publisherSpecOf(target, target.options as KafkaOptions), chosen, refresh);
}

/** The schemas of the messages that a publisher sends now, for the tables that match `pattern`. */
export function publisherSchemas(actor: Actor, name: string, pattern = '*'): Promise<MessageSchema[]> {
  authorize(actor, 'viewer');
  return readSchemas(name, pattern, false);
}

/** Gives these tables' messages the structure of today's columns, and returns their new schemas. */
export async function refreshSchemas(actor: Actor, name: string, pattern = '*'): Promise<MessageSchema[]> {
  authorize(actor, 'dba');
  const schemas = await readSchemas(name, pattern, true);
  await audit(actor, 'refresh schemas', `publisher ${name}`, { after: { tables: schemas.map(({ table }) => table) } });
  const worker = await (await metadata()).worker.findUnique({ where: { kind_name: { kind: 'publisher', name } } });
  const { config } = await requireApplication(name);
  // One that is stopped, or runs in batches, takes them up at its next start.
  if (worker && !worker.paused && config.mode !== 'batch') await restartWorker(actor, name, 'publisher');
  return schemas;
}
