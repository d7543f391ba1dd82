import type { TableShape } from '@/server/changes/table';
import type { OpenedApplication } from '@/server/control/applications';
import { TailraceError } from '@/server/errors';
import type { TableMapping } from '@/server/mapping/extraction-map';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import type { KafkaOptions } from '@/server/schemas/kafka-options';
import { changesNothing } from '@/server/targets/column-history';
import { structureOf } from '@/server/targets/formats/structure';
import { publisherSpecOf } from '@/server/targets/kafka/settings';
import { formatOf, structureFor } from '@/server/targets/kafka/table-format';
import { type Impact, impactOf, spareColumns } from './impact';
import { type RecordedChange, removesRows } from './stance';

/** What following a change does to one application's target, in words. It asks no server. */
export function effectsOf({ target }: OpenedApplication, change: RecordedChange, mapping: TableMapping): string[] {
  const kind = connectionKind(target.url)!;
  if (!change.before)
    return [isSqlTarget(kind) ? 'Creates the table and loads it' : 'Delivers its rows, then its changes'];
  const impact = impactOf(change.before, change.after, mapping);
  if (impact instanceof TailraceError) return [`Stops until the mapping fits. ${impact.message}`];
  const load = removesRows(change)
    ? 'Loads the table again, without the rows that the source no longer has'
    : 'Loads the table again';
  const loads = change.load === 'no' ? [] : [load];
  if (changesNothing(impact)) return loads;
  if (isSqlTarget(kind)) return [...tableEffects(impact), ...loads];
  return [
    ...(kind === 'kafka' ? messageEffects(target, impact) : ['Goes on in a new file, with the new columns']),
    ...loads,
  ];
}

function tableEffects(impact: Impact): string[] {
  const typeOf = (wanted: string) => impact.after.columns.find(({ name }) => name === wanted)!.nativeType;
  return [
    ...impact.renamed.map(([from, to]) => `Renames the column ${from} to ${to}`),
    ...impact.added.map((name) => `Adds the column ${name}, for ${typeOf(name)}`),
    ...impact.retyped.map(([name]) => `Fits the column ${name} to ${typeOf(name)}`),
    ...spareColumns(impact).map((name) => `Drops the column ${name}, with its values`),
  ];
}

function messageEffects(target: OpenedApplication['target'], { before, after }: Impact): string[] {
  const spec = publisherSpecOf(target, target.options as KafkaOptions);
  const fieldsFor = (shape: TableShape) => {
    const { schema, childSchema } = formatOf(spec, shape, structureFor(spec, shape, structureOf(before)));
    return fieldsOf(childSchema ?? schema);
  };
  const [old, next] = [fieldsFor(before), fieldsFor(after)];
  const effects = [
    ...[...next].flatMap(([name, type]) =>
      old.get(name) === type
        ? []
        : old.has(name)
          ? `Changes the field ${name} to ${type}`
          : `Adds the field ${name}: ${type}`,
    ),
    ...[...old.keys()].filter((name) => !next.has(name)).map((name) => `Removes the field ${name}`),
  ];
  if (effects.length > 0) return effects;
  return [`Keeps the message schema${spec.onShapeChange === 'keep' ? ' until it is refreshed' : ' as it is'}`];
}

interface Field {
  name?: string;
  /** Kafka Connect's word for the name. */
  field?: string;
  type: unknown;
  fields?: Field[];
}

/** The types of the leaf fields of an Avro or a Kafka Connect schema, by dotted path. */
function fieldsOf(schema: unknown, path = '', found = new Map<string, string>()): Map<string, string> {
  for (const field of (schema as Partial<Field>).fields ?? []) {
    const name = path + (field.field ?? field.name);
    const nested = [field, field.type].flat().find((type) => (type as Partial<Field> | null)?.fields);
    if (nested) fieldsOf(nested, `${name}.`, found);
    else found.set(name, [field.type].flat().map(typeName).join(' or '));
  }
  return found;
}

function typeName(type: unknown): string {
  const named = type as { type?: string; logicalType?: string };
  return named.logicalType ?? named.type ?? String(type);
}
