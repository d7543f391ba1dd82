import type { TableShape } from '@/server/changes/table';
import { deliveredName, qualifiedName } from '@/server/changes/table';
import { messageOf, TailraceError } from '@/server/errors';
import { avroFormat } from '@/server/targets/formats/avro-messages';
import { avroSchemaOf, type RecordSchema } from '@/server/targets/formats/avro-schemas';
import { debeziumFormat, type DebeziumOptions } from '@/server/targets/formats/debezium-messages';
import { evolve, type Structure, structureOf } from '@/server/targets/formats/structure';
import type { MessageFormat } from '@/server/targets/formats/template';
import { hasOwnTopic, messageNameOf, type PublisherSpec, topicOf } from './settings';

export interface TableFormat extends MessageFormat {
  /** What a wrapper's ChildSchema field holds. */
  childSchema?: RecordSchema;
  /** Where a Schema Registry keeps `schema`. */
  subject: string;
}

export function debeziumOptionsOf(spec: PublisherSpec): DebeziumOptions {
  const { name = spec.group, schemas = false, decimals = 'precise' } = spec.debezium ?? {};
  return { name, schemas, decimals, database: spec.sourceDatabase ?? spec.group, beforeImages: spec.beforeImages };
}

/** Whether a table's structure is stored. Messages that name their own columns just follow each shape. */
export function storesStructure({ format, onShapeChange }: PublisherSpec): boolean {
  return onShapeChange === 'keep' || format === 'flat' || format === 'nested';
}

/** The structure that the publisher's policy gives this shape. */
export function structureFor(spec: PublisherSpec, shape: TableShape, stored: Structure | undefined): Structure {
  if (!stored || !storesStructure(spec)) return structureOf(shape);
  return spec.onShapeChange === 'keep' ? stored : evolve(stored, shape);
}

export function formatOf(spec: PublisherSpec, shape: TableShape, structure: Structure): TableFormat {
  const topic = topicOf(spec, shape);
  if (spec.format === 'debezium')
    return { ...debeziumFormat(shape, debeziumOptionsOf(spec)), subject: `${topic}-value` };
  const options = { ...spec, format: spec.format };
  const named = deliveredName(shape);
  const table = {
    path: ['tailrace', spec.group, named.schema, named.name],
    mapName: messageNameOf(spec, shape),
    structure,
  };
  const format = avroFormat(shape, table, options);
  const { name, namespace } = format.schema;
  // Tables that share a topic cannot share a subject, whose versions must be compatible.
  const subject = namespace && !hasOwnTopic(spec, shape) ? `${topic}-${namespace}.${name}` : `${topic}-value`;
  return { ...format, subject, ...(spec.wrapper && { childSchema: avroSchemaOf(table, options) }) };
}

/** Has an independent Avro library read the schema, before any consumer has to. */
export async function requireValidSchema(spec: PublisherSpec, shape: TableShape, format: TableFormat): Promise<void> {
  if (spec.format === 'debezium') return;
  const { default: avro } = await import('avsc');
  try {
    avro.Type.forSchema((format.childSchema ?? format.schema) as Parameters<typeof avro.Type.forSchema>[0]);
  } catch (error) {
    const message = `${qualifiedName(shape)} has no valid Avro schema: ${messageOf(error).slice(0, 300)}`;
    throw new TailraceError('unsupported', message, 'Publish it with `format: generic`, or leave it out.');
  }
}
