import type { TableShape } from '@/server/changes/table';
import { layOutSource, sourceStruct } from './debezium-sources';
import { connectField, type ConnectSchema, debeziumTypeOf, type DecimalMode } from './debezium-values';
import { jsonPiece, writeAscii } from './json-text';
import { cached, Event, type MessageFormat, type Template, templateWriter, type ValueWriter } from './template';

export interface DebeziumOptions {
  /** What Debezium calls `topic.prefix`. */
  name: string;
  /** The database that the source's URL names. In MySQL, a table's schema takes its place. */
  database: string;
  /** Each message is `{schema, payload}`. */
  schemas: boolean;
  decimals: DecimalMode;
  beforeImages: boolean;
}

const OPERATIONS = {
  [Event.Insert]: 'c',
  [Event.Update]: 'u',
  [Event.Delete]: 'd',
  [Event.Truncate]: 't',
  [Event.Load]: 'r',
};
const UNAVAILABLE = '__debezium_unavailable_value';

/** What Debezium sends for a NOT NULL column that it has no value for. */
function zeroOf({ type, name, fields }: ConnectSchema): unknown {
  if (type === 'struct') {
    const members = fields as (ConnectSchema & { field: string })[];
    return Object.fromEntries(members.map((member) => [member.field, member.optional ? null : zeroOf(member)]));
  }
  if (name === 'io.debezium.time.ZonedTimestamp') return '1970-01-01T00:00:00.000000Z';
  if (type === 'bytes') return name === 'io.debezium.data.Bits' || name === undefined ? '' : 'AA==';
  return { string: '', boolean: false, array: [] }[type] ?? 0;
}

/** What it sends for a large value that an update left alone, and that the source therefore did not log. */
function unavailableOf({ type, items }: ConnectSchema): unknown {
  if (type === 'bytes') return Buffer.from(UNAVAILABLE).toString('base64');
  if (type !== 'array') return UNAVAILABLE;
  const item = items as ConnectSchema;
  return item.type.startsWith('int') ? [...Buffer.from(UNAVAILABLE)] : [unavailableOf(item)];
}

/** A shape's columns as the members of a JSON object. */
class Members {
  readonly unconverted = new Map<string, string>();
  readonly #members;

  constructor(shape: TableShape, columns: number[], { decimals }: DebeziumOptions) {
    this.#members = columns.map((column) => {
      const { name, type, nativeType, nullable } = shape.columns[column]!;
      const { schema, write } = debeziumTypeOf(type, nativeType, shape.database, decimals);
      return { column, name, nullable, schema, write };
    });
  }

  get fields(): object[] {
    return this.#members.map(({ name, nullable, schema }) => ({ ...schema, optional: nullable, field: name }));
  }

  layOut(template: Template, image: 'row' | 'before', side: 'before' | 'after'): void {
    template.constant('{');
    this.#members.forEach(({ column, name, nullable, schema, write }, at) => {
      template.constant(`${at > 0 ? ',' : ''}${jsonPiece(name)}:`);
      const none = jsonPiece(nullable ? null : zeroOf(schema));
      const note: ValueWriter = (_, bytes, start, end) => {
        this.unconverted.set(`${side}.${name}`, bytes.toString('utf8', start, end));
        return true;
      };
      const forms = [
        { open: '', write, close: '' },
        { open: none, write: note, close: '' },
      ];
      const ifAbsent = side === 'after' ? jsonPiece(unavailableOf(schema)) : none;
      template.cell({ image, column, forms, ifNull: 'null', ifAbsent });
    });
    template.constant('}');
  }
}

function recordName({ schema, name: table }: TableShape, { name }: DebeziumOptions, kind: string): string {
  return [name, schema, table, kind].join('.');
}

function withSchema(template: Template, schema: unknown, { schemas }: DebeziumOptions, layOut: () => void): void {
  if (schemas) template.constant(`{"schema":${jsonPiece(schema)},"payload":`);
  layOut();
  if (schemas) template.constant('}');
}

/** The key of Debezium's messages: an object of these columns. */
export function debeziumKey(shape: TableShape, columns: number[], options: DebeziumOptions): MessageFormat {
  const members = new Members(shape, columns, options);
  const schema = { type: 'struct', fields: members.fields, optional: false, name: recordName(shape, options, 'Key') };
  return {
    schema,
    write: templateWriter((template) =>
      withSchema(template, schema, options, () => members.layOut(template, 'row', 'after')),
    ),
    unconverted: members.unconverted,
  };
}

const SNAPSHOT_FIELD = {
  ...connectField('snapshot', 'string', true),
  name: 'io.debezium.data.Enum',
  version: 1,
  parameters: { allowed: 'true,first,first_in_data_collection,last_in_data_collection,last,false,incremental' },
  default: 'false',
};

/** Each is `name:type`, with `?` after it if optional. */
const connectFields = (list: string) =>
  list.split(' ').map((entry) => {
    const [field, type] = entry.split(/[:?]/) as [string, string];
    return field === 'snapshot' ? SNAPSHOT_FIELD : connectField(field, type, entry.endsWith('?'));
  });

function envelopeSchema(shape: TableShape, members: Members, options: DebeziumOptions): object {
  const source = sourceStruct(shape);
  const struct = (field: string, name: string, own: object[], optional: boolean) => ({
    ...connectField(field, 'struct', optional),
    name,
    fields: own,
  });
  const transaction = connectFields('id:string total_order:int64 data_collection_order:int64');
  return {
    type: 'struct',
    fields: [
      ...['before', 'after'].map((side) => struct(side, recordName(shape, options, 'Value'), members.fields, true)),
      { ...struct('source', source.name, connectFields(source.fields), false), version: 1 },
      { ...struct('transaction', 'event.block', transaction, true), version: 1 },
      ...connectFields('op:string ts_ms:int64? ts_us:int64? ts_ns:int64?'),
    ],
    optional: false,
    name: recordName(shape, options, 'Envelope'),
    version: 2,
  };
}

const writeNow = cached(Date.now, (out) => {
  const now = Date.now();
  writeAscii(out, `,"ts_ms":${now},"ts_us":${now}000,"ts_ns":${now}000000}`);
});

/** A shape's messages in Debezium's JSON envelope. */
export function debeziumFormat(shape: TableShape, options: DebeziumOptions): MessageFormat {
  const members = new Members(shape, [...shape.columns.keys()], options);
  const schema = envelopeSchema(shape, members, options);
  const layOut = (template: Template, event: Event) => {
    template.constant('{"before":');
    if (event === Event.Delete) members.layOut(template, 'row', 'before');
    else if (template.has.before && options.beforeImages) members.layOut(template, 'before', 'before');
    else template.constant('null');
    template.constant(',"after":');
    if (event !== Event.Delete && template.has.row) members.layOut(template, 'row', 'after');
    else template.constant('null');
    template.constant(',"source":');
    layOutSource(template, shape, event, options);
    template.constant(`,"transaction":null,"op":"${OPERATIONS[event as keyof typeof OPERATIONS]}"`);
    template.computed(writeNow);
  };
  return {
    schema,
    write: templateWriter((template, event) => withSchema(template, schema, options, () => layOut(template, event))),
    unconverted: members.unconverted,
  };
}
