import type { ByteWriter } from '@/server/changes/byte-writer';
import { Tag } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import type { ChangeOrigin } from '@/server/mapping/change-origin';
import { ACTIONS, generatedColumnOf } from '@/server/mapping/generated-columns';
import { GENERATED_NAMES, type GeneratedName } from '@/server/schemas/extraction-map';
import type { FileOptions } from '@/server/schemas/file-options';
import { jsonPiece, writeJsonString } from '@/server/targets/formats/json-text';
import {
  type Cell,
  Event,
  pieceOf,
  type Template,
  templateWriter,
  type ValueWriter,
} from '@/server/targets/formats/template';
import type { FileFormat } from './file-format';

const BEFORE_PREFIX = 'DTL__BI_';
const STATES = 'DTL__STATES';
const QUOTE = 0x22;
const APOSTROPHE = 0x27;
const NEWLINE = 0x0a;
const FORMULA_STARTS = Buffer.from('=+-@\t\r\n');
const STATE_LETTERS = new Uint8Array(256);
for (const [state, tag] of Object.entries(Tag)) STATE_LETTERS[tag] = state.charCodeAt(0);

type DataField = Pick<Cell, 'image' | 'column'> & { name: string };

/** The row's columns, then those of its before image. A name that is taken gets `_` added. */
function dataFields({ columns }: TableShape): DataField[] {
  const taken = new Set<string>([...GENERATED_NAMES, STATES]);
  return (['row', 'before'] as const).flatMap((image) =>
    columns.map((source, column) => {
      let name = (image === 'before' ? BEFORE_PREFIX : '') + source.name;
      while (taken.has(name)) name += '_';
      taken.add(name);
      return { name, image, column };
    }),
  );
}

/** The tokens are spelled in hex, which sorts as they do. */
function readerOf(name: GeneratedName): ((origin: ChangeOrigin) => ByteWriter) | undefined {
  if (name === 'DTL__CAPXRESTART1') return (origin) => origin.sequenceHex;
  if (name === 'DTL__CAPXRESTART2') return (origin) => origin.restartHex;
  return generatedColumnOf(name).read;
}

function addGenerated(template: Template, name: GeneratedName, event: Event, write: ValueWriter, ifNull: string) {
  const action = event === Event.Load || event === Event.Commit ? ACTIONS[Event.Insert] : ACTIONS[event];
  const read = readerOf(name);
  if (!read) return template.constant(name === 'DTL__CAPXACTION' ? pieceOf(write, action) : ifNull);
  const nullBytes = Buffer.from(ifNull);
  template.computed((out, origin) => {
    const { bytes, length } = read(origin);
    if (length > 0) write(out, bytes, 0, length);
    else out.copy(nullBytes);
  });
}

/** One object to a line. Values are strings, so that no reader rounds them, and absent ones are left out. */
export function jsonLinesFormat(shape: TableShape): FileFormat {
  const fields = dataFields(shape);
  const write = templateWriter((template, event) => {
    GENERATED_NAMES.forEach((name, at) => {
      template.constant(`${at === 0 ? '{' : ','}"${name}":`);
      addGenerated(template, name, event, writeJsonString, 'null');
    });
    for (const { name, image, column } of fields) {
      const open = `,${jsonPiece(name)}:`;
      const forms = [{ open, write: writeJsonString, close: '' }];
      template.cell({ image, column, forms, ifNull: `${open}null`, ifAbsent: '' });
    }
    template.constant('}\n');
  });
  return {
    header: Buffer.alloc(0),
    write,
    describe: () => [...GENERATED_NAMES, ...fields.map(({ name }) => name)].join('\n'),
  };
}

function quoting(escapeFormulas: boolean): ValueWriter {
  return (out, bytes, start, end) => {
    const target = out.reserve(2 * (end - start) + 3);
    let at = out.length;
    target[at++] = QUOTE;
    if (escapeFormulas && start < end && FORMULA_STARTS.includes(bytes[start]!)) target[at++] = APOSTROPHE;
    while (start < end) if ((target[at++] = bytes[start++]!) === QUOTE) target[at++] = QUOTE;
    target[at++] = QUOTE;
    out.length = at;
    return true;
  };
}

/**
 * Every value is quoted, and NULL and absent are bare. Few readers can tell even bare from `""`, so the last field has
 * a letter for each data field: V for a value, N for NULL and A for absent.
 */
export function csvFormat(shape: TableShape, { escapeFormulas }: FileOptions): FileFormat {
  const fields = dataFields(shape);
  const [writeExact, writeText] = [quoting(false), quoting(escapeFormulas)];
  const names = [...GENERATED_NAMES, ...fields.map(({ name }) => name), STATES];
  const writeFields = templateWriter((template, event) => {
    for (const name of GENERATED_NAMES) {
      addGenerated(template, name, event, writeText, '');
      template.constant(',');
    }
    for (const { image, column } of fields) {
      const isNumber = ['integer', 'decimal', 'float'].includes(shape.columns[column]!.type.kind);
      const forms = [{ open: '', write: isNumber ? writeExact : writeText, close: '' }];
      template.cell({ image, column, forms, ifNull: '', ifAbsent: '' });
      template.constant(',');
    }
  });
  const count = shape.columns.length;
  return {
    header: Buffer.from(`${names.map((name) => pieceOf(writeText, name)).join(',')}\n`, 'latin1'),
    describe: () => names.join('\n'),
    write(out, message) {
      writeFields(out, message);
      writeStates(out, message.bytes, message.row, count);
      writeStates(out, message.bytes, message.before, count);
      out.uint8(NEWLINE);
    },
  };
}

function writeStates(out: ByteWriter, bytes: Buffer, cells: Int32Array | undefined, count: number): void {
  const target = out.reserve(count);
  for (let column = 0; column < count; column++) {
    target[out.length + column] = STATE_LETTERS[cells ? bytes[cells[column]!]! : Tag.Absent]!;
  }
  out.length += count;
}
