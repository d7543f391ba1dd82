import { ByteWriter } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import { type ChangeOrigin, Span } from '@/server/mapping/change-origin';
import { ACTIONS, generatedColumnOf } from '@/server/mapping/generated-columns';
import { AVRO_ENCODINGS, type AvroEncoding } from './avro-encoding';
import {
  type AvroOptions,
  avroSchemaOf,
  type AvroTable,
  type Companion,
  companionsOf,
  GENERIC_METADATA,
  holdsBytes,
  type MetadataName,
  type RecordSchema,
  TABLE_METADATA,
  WRAPPER_METADATA,
  WRAPPER_SCHEMA,
} from './avro-schemas';
import { type AvroType, bytesAsText, formsOf } from './avro-values';
import { appendWhole, putWhole } from './copying';
import { bindColumns, branchesOf } from './structure';
import { Event, type MessageFormat, type Piece, pieceOf, type Template, templateWriter } from './template';

const EVENTS: Record<Event, { type: string; action?: string }> = {
  [Event.Insert]: { type: 'INSERT_EVENT', action: ACTIONS[Event.Insert] },
  [Event.Update]: { type: 'UPDATE_EVENT', action: ACTIONS[Event.Update] },
  [Event.Delete]: { type: 'DELETE_EVENT', action: ACTIONS[Event.Delete] },
  [Event.Truncate]: { type: 'TRUNCATE_EVENT', action: ACTIONS[Event.Truncate] },
  [Event.Commit]: { type: 'COMMIT_EVENT' },
  [Event.Load]: { type: 'INSERT_EVENT', action: ACTIONS[Event.Insert] },
};

const SEQUENCE_PREFIX = Buffer.from('2,PWX_GENERIC,1,,2,3,');
const SEQUENCE_INFIX = Buffer.from(',00,');

/** Gives INFA_SEQUENCE. Within a UOW, only the sequence token is written anew. */
function infaSequenceReader(): (origin: ChangeOrigin) => Span {
  const text = new Span(256);
  let [serial, digits] = [0, 0];
  return ({ serial: uow, sequenceHex, restartHex }) => {
    if (serial !== uow || digits !== sequenceHex.length) {
      [serial, digits] = [uow, sequenceHex.length];
      text.length = 0;
      for (const part of [SEQUENCE_PREFIX, sequenceHex.view, SEQUENCE_INFIX, restartHex.view]) appendWhole(text, part);
    }
    putWhole(sequenceHex.view, text.bytes, SEQUENCE_PREFIX.length);
    return text;
  };
}

/** Lays out one kind of event of one shape, field by field, in the order of `avroSchemaOf`. */
class Layout {
  readonly #encoding: AvroEncoding;
  readonly #columns: number[];

  constructor(
    readonly template: Template,
    readonly event: Event,
    readonly shape: TableShape,
    readonly table: AvroTable,
    readonly options: AvroOptions,
  ) {
    this.#encoding = AVRO_ENCODINGS[options.encoding];
    this.#columns = bindColumns(table.structure, shape);
  }

  flat(): void {
    const { template, table } = this;
    this.#metadataFields(TABLE_METADATA);
    table.structure.fields.forEach(({ name }, field) => {
      for (const { suffix, image, flag } of companionsOf(this.options)) {
        if (flag) continue;
        template.constant(this.#encoding.field(name + suffix, false));
        const flagField = this.#encoding.field(`${name}${suffix}_Present`, false);
        this.#value(field, image, flagField + this.#encoding.true, flagField + this.#encoding.false);
      }
    });
    template.constant(this.#encoding.endRecord);
  }

  nested(): void {
    const { template, table } = this;
    this.#metadataFields(TABLE_METADATA);
    for (const { suffix, section, image, flag } of companionsOf(this.options)) {
      template.constant(this.#encoding.field(section, false));
      table.structure.fields.forEach(({ name }, field) => {
        template.constant(this.#encoding.field(name + suffix, field === 0));
        if (flag) this.#flag(field, image);
        else this.#value(field, image, '', '');
      });
      template.constant(this.#encoding.endRecord);
    }
    template.constant(this.#encoding.endRecord);
  }

  generic(): void {
    const { template } = this;
    const encoding = this.#encoding;
    const field = (name: string) => encoding.field(name, false);
    const startItem = (at: number, count: number, name: string) =>
      template.constant(encoding.item(at, count) + encoding.field('name', true) + this.#text(name) + field('value'));
    template.constant(encoding.field('meta_data', true));
    GENERIC_METADATA.forEach((name, at) => {
      startItem(at, GENERIC_METADATA.length, name);
      this.#metadata(name);
      template.constant(field('type') + encoding.null + encoding.endRecord);
    });
    const array = encoding.branch(1, 'array');
    const { open, close } = encoding.branch(1, 'boolean');
    const flags = (name: string) =>
      [field(name) + open + encoding.true + close, field(name) + open + encoding.false + close] as const;
    template.constant(encoding.endArray(GENERIC_METADATA.length) + field('columns') + array.open);
    const { fields } = this.table.structure;
    fields.forEach(({ column }, at) => {
      startItem(at, fields.length, column);
      this.#value(at, 'row', ...flags('isPresent'));
      template.constant(field('beforeImage'));
      const [present, absent] = flags('isPresentBeforeImage');
      if (this.options.beforeImages) this.#value(at, 'before', present, absent);
      else template.constant(encoding.null + absent);
      template.constant(encoding.endRecord);
    });
    template.constant(encoding.endArray(fields.length) + array.close + encoding.endRecord);
  }

  wrapper(child: ByteWriter): void {
    const { open, close } = this.#encoding.branch(1, 'string');
    const { string } = this.#encoding;
    this.#metadataFields(WRAPPER_METADATA);
    this.template.constant(this.#encoding.field('ChildSchema', false) + open);
    this.template.computed((out) => string(out, child.bytes, 0, child.length));
    this.template.constant(close + this.#encoding.endRecord);
  }

  /** A column's value, followed by `present` or `absent`. */
  #value(field: number, image: Companion['image'], present: Piece, absent: Piece): void {
    const { options } = this;
    const encoding = this.#encoding;
    const column = this.#columns[field]!;
    const branches: AvroType[] =
      options.format === 'generic' ? [{ type: 'string' }] : branchesOf(this.table.structure.fields[field]!, options);
    const forms = column < 0 ? [] : formsOf(branches, this.shape.columns[column]!.type, encoding, options);
    this.template.cell({
      image,
      column,
      forms: forms.map((form) => ({ ...form, close: form.close + present })),
      ifNull: encoding.null + present,
      ifAbsent: encoding.null + absent,
    });
  }

  #flag(field: number, image: Companion['image']): void {
    const { true: present, false: ifAbsent } = this.#encoding;
    const forms = [{ open: present, write: () => true, close: '' }];
    this.template.cell({ image, column: this.#columns[field]!, forms, ifNull: present, ifAbsent });
  }

  #metadataFields(names: readonly MetadataName[]): void {
    names.forEach((name, at) => {
      this.template.constant(this.#encoding.field(name, at === 0));
      this.#metadata(name);
    });
  }

  #metadata(name: MetadataName): void {
    const { template, options } = this;
    const encoding = this.#encoding;
    if (name === 'INFA_TABLE_NAME') return template.constant(this.#text(this.table.mapName));
    if (name === 'INFA_OP_TYPE') return template.constant(this.#text(EVENTS[this.event].type));
    if (name === 'DTL__CAPXACTION') return template.constant(this.#text(EVENTS[this.event].action));
    const read = name === 'INFA_SEQUENCE' ? infaSequenceReader() : generatedColumnOf(name).read;
    if (!read) return template.constant(encoding.null);
    const raw = holdsBytes(name) && options.binary === 'bytes' && options.format !== 'generic';
    const write = raw ? encoding.bytes : holdsBytes(name) ? bytesAsText(encoding, options) : encoding.string;
    const { open, close } = encoding.branch(1, raw ? 'bytes' : 'string');
    const [before, after, none] = [open, close, encoding.null].map((piece) => Buffer.from(piece, 'latin1'));
    template[name === 'INFA_SEQUENCE' || name === 'DTL__CAPXRESTART1' ? 'computed' : 'perUow']((out, origin) => {
      const { view } = read(origin);
      if (view.length === 0) return appendWhole(out, none!);
      appendWhole(out, before!);
      write(out, view, 0, view.length);
      appendWhole(out, after!);
    });
  }

  #text(value: string | undefined): Piece {
    if (value === undefined) return this.#encoding.null;
    const { open, close } = this.#encoding.branch(1, 'string');
    return open + pieceOf(this.#encoding.string, value) + close;
  }
}

/** A shape's messages as PowerExchange CDC Publisher lays them out, with the fields of `table.structure`. */
export function avroFormat(
  shape: TableShape,
  table: AvroTable,
  options: AvroOptions,
): MessageFormat & { schema: RecordSchema } {
  const writerOf = (own: AvroOptions) =>
    templateWriter((template, event) => new Layout(template, event, shape, table, own)[own.format]());
  if (!options.wrapper) return { schema: avroSchemaOf(table, options), write: writerOf(options) };
  // The child travels as a string, so it is always in the JSON encoding.
  const writeChild = writerOf({ ...options, encoding: 'json' });
  const child = new ByteWriter(256);
  const writeWrapper = templateWriter((template, event) =>
    new Layout(template, event, shape, table, options).wrapper(child),
  );
  return {
    schema: WRAPPER_SCHEMA,
    write(out, message) {
      child.discard(child.length);
      writeChild(child, message);
      writeWrapper(out, message);
    },
  };
}
