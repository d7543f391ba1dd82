import { ByteWriter, readUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import { type ChangeOrigin, Span } from '@/server/mapping/change-origin';
import { MAX_VARINT_BYTES, putVarint, writeCounted } from './avro-encoding';
import { appendWhole, putByWords, putWords, type Words, wordsOf } from './copying';

/** What a message tells of. The first four are the operations. */
export const Event = { Insert: 1, Update: 2, Delete: 3, Truncate: 4, Commit: 5, Load: 6 } as const;
export type Event = (typeof Event)[keyof typeof Event];

/** One message's content. The rows are offsets into `bytes`, from `locateCells`. */
export interface Message {
  event: Event;
  origin: ChangeOrigin;
  bytes: Buffer;
  /** The new row, or the deleted one. */
  row: Int32Array | undefined;
  /** The row before an update, if it was logged. */
  before: Int32Array | undefined;
}

/** One table shape's messages in one format. */
export interface MessageFormat {
  schema: unknown;
  write: (out: ByteWriter, message: Message) => void;
  /** Canonical text by column name, of the values that the last message could not hold. Its reader empties it. */
  unconverted?: Map<string, string>;
}

/** Writes a canonical value in another form. Returns false if that form cannot hold it exactly. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => boolean;

/** Constant bytes, one to a character, so that they can be joined like text. */
export type Piece = string;

export function utf8Piece(text: string): Piece {
  return Buffer.from(text).toString('latin1');
}

/** What `write` makes of a constant. */
export function pieceOf(write: ValueWriter, text: string): Piece {
  const out = new ByteWriter(64);
  const bytes = Buffer.from(text);
  write(out, bytes, 0, bytes.length);
  return out.bytes.toString('latin1', 0, out.length);
}

export interface Form {
  open: Piece;
  write: ValueWriter;
  close: Piece;
}

export interface Cell {
  image: 'row' | 'before';
  /** Its index in the row, or -1 if the row has no such column. */
  column: number;
  /** A value takes the first of these that can hold it. */
  forms: Form[];
  ifNull: Piece;
  ifAbsent: Piece;
}

/** A value that none of its cell's forms can hold. */
export class ValueMisfit extends Error {
  constructor(readonly column: number) {
    super('A value does not fit its field.');
  }
}

export type OriginWriter = (out: ByteWriter, origin: ChangeOrigin) => void;

/** Appends what `write` gives, which is worked out again only when `version` changes. */
export function cached(version: (origin: ChangeOrigin) => number, write: OriginWriter): OriginWriter {
  const cache = new Span(256);
  let last: number | undefined;
  return (out, origin) => {
    if (last !== (last = version(origin))) {
      cache.length = 0;
      write(cache, origin);
    }
    appendWhole(out, cache.view);
  };
}

interface Step {
  computed: OriginWriter | undefined;
  /** What `computed` caches, if it is the same throughout a UOW. */
  parts: OriginWriter[] | undefined;
  inBefore: boolean;
  column: number;
  forms: { open: Buffer; write: ValueWriter; close: Buffer }[];
  ifNull: Buffer;
  ifAbsent: Buffer;
  /** Set if a value is always written as it is, after its length. Most are, so they have a path of their own. */
  counted: { open: Words; close: Words; room: number } | undefined;
}

/** Longer values are copied natively. */
const WORDWISE_BYTES = 256;

/** A view of the buffer that it was last given. */
class LastView {
  #bytes?: Buffer;
  #view!: DataView;

  of(bytes: Buffer): DataView {
    if (bytes !== this.#bytes) this.#view = new DataView((this.#bytes = bytes).buffer, bytes.byteOffset, bytes.length);
    return this.#view;
  }
}

/** Shared, or each template would keep the last block that it read. */
const [sourceView, targetView] = [new LastView(), new LastView()];

const toBytes = (piece: Piece) => Buffer.from(piece, 'latin1');

/** A message's layout for one kind of event: constants, cells and computed parts, with the constants joined. */
export class Template {
  readonly has: Record<Cell['image'], boolean>;
  readonly #steps: Step[] = [];
  #pending: Piece = '';
  #tail?: Buffer;

  constructor({ row, before }: Pick<Message, 'row' | 'before'>) {
    this.has = { row: row !== undefined, before: before !== undefined };
  }

  constant(piece: Piece): void {
    this.#pending += piece;
  }

  computed(write: OriginWriter): void {
    const lead = toBytes(this.#takePending());
    this.#steps.push({
      computed: write,
      parts: undefined,
      inBefore: false,
      column: 0,
      forms: [],
      ifNull: lead,
      ifAbsent: lead,
      counted: undefined,
    });
  }

  /** A part that is the same throughout a UOW. It is worked out once, with its like and the constants next to it. */
  perUow(write: OriginWriter): void {
    const lead = toBytes(this.#takePending());
    const last = this.#steps.at(-1);
    if (!last?.parts) {
      const parts: OriginWriter[] = [];
      this.computed(
        cached(
          (origin) => origin.serial,
          (out, origin) => parts.forEach((part) => part(out, origin)),
        ),
      );
      this.#steps.at(-1)!.parts = parts;
    }
    this.#steps.at(-1)!.parts!.push((out, origin) => (appendWhole(out, lead), write(out, origin)));
  }

  cell({ image, column, forms, ifNull, ifAbsent }: Cell): void {
    if (column < 0 || !this.has[image]) return this.constant(ifAbsent);
    const lead = this.#takePending();
    const [open, close] = [lead + forms[0]?.open, forms[0]?.close ?? ''].map((piece) => wordsOf(toBytes(piece))) as [
      Words,
      Words,
    ];
    this.#steps.push({
      computed: undefined,
      parts: undefined,
      inBefore: image === 'before',
      column,
      forms: forms.map(({ open, write, close }) => ({ open: toBytes(lead + open), write, close: toBytes(close) })),
      ifNull: toBytes(lead + ifNull),
      ifAbsent: toBytes(lead + ifAbsent),
      counted:
        forms[0]?.write === writeCounted
          ? { open, close, room: open.length + MAX_VARINT_BYTES + close.length + 3 }
          : undefined,
    });
  }

  write(out: ByteWriter, { origin, bytes, row, before }: Message): void {
    const steps = this.#steps;
    const source = sourceView.of(bytes);
    for (let at = 0; at < steps.length; at++) {
      const step = steps[at]!;
      if (step.computed) {
        appendWhole(out, step.ifNull);
        step.computed(out, origin);
        continue;
      }
      const cell = (step.inBefore ? before : row)![step.column]!;
      const tag = bytes[cell];
      if (tag !== Tag.Value) {
        appendWhole(out, tag === Tag.Null ? step.ifNull : step.ifAbsent);
        continue;
      }
      const { counted } = step;
      const length = source.getUint32(cell + 1);
      if (!counted || length > WORDWISE_BYTES) {
        writeValue(out, step, bytes, cell);
        continue;
      }
      const target = targetView.of(out.reserve(counted.room + length));
      const start = cell + CELL_HEADER_BYTES;
      const value = putVarint(out.bytes, putWords(counted.open, target, out.length), length);
      out.length = putWords(counted.close, target, putByWords(source, start, start + length, target, value));
    }
    appendWhole(out, (this.#tail ??= toBytes(this.#pending)));
  }

  #takePending(): Piece {
    const pending = this.#pending;
    this.#pending = '';
    return pending;
  }
}

function writeValue(out: ByteWriter, { forms, column }: Step, bytes: Buffer, cell: number): void {
  const start = cell + CELL_HEADER_BYTES;
  const end = start + readUint32(bytes, cell + 1);
  const mark = out.length;
  for (let at = 0; at < forms.length; at++) {
    const { open, write, close } = forms[at]!;
    appendWhole(out, open);
    if (write(out, bytes, start, end)) return appendWhole(out, close);
    out.length = mark;
  }
  throw new ValueMisfit(column);
}

/** Writes messages through one template for each kind of event, which `layOut` fills on first use. */
export function templateWriter(layOut: (template: Template, event: Event) => void): MessageFormat['write'] {
  const templates: (Template | undefined)[] = [];
  return (out, message) => {
    const kind = 2 * message.event + (message.before ? 1 : 0);
    let template = templates[kind];
    if (!template) layOut((template = templates[kind] = new Template(message)), message.event);
    template.write(out, message);
  };
}
