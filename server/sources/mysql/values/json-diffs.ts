import { ByteWriter } from '@/server/changes/byte-writer';
import { FieldReader } from '@/server/sources/mysql/binlog/field-reader';
import { Malformed } from '@/server/sources/mysql/faults';
import { JsonContainer, writeJsonValue } from './json';

/** A scalar is its text. */
type Json = string | Json[] | Map<string, Json>;

const Edit = { Replace: 0, Insert: 1, Remove: 2 };
const scalar = new ByteWriter();

/** Writes the document that a partial update's diffs make of the old one. */
export function writePatchedJson(out: ByteWriter, old: FieldReader, diffs: FieldReader): void {
  // Wrapped, so that the document itself has a parent.
  const root = [readDocument(old)];
  while (!diffs.done) {
    const edit = diffs.uint(1);
    const path = parsePath(diffs.text(diffs.packed()));
    applyEdit(root, edit, path, edit === Edit.Remove ? '' : readDocument(diffs.section(diffs.packed())));
  }
  out.text(format(root[0]!));
}

function readDocument(document: FieldReader): Json {
  // Every value has bytes of its own, unless offsets overlap.
  let budget = 16 * (document.end - document.at);
  const spend = (text: string) => {
    if ((budget -= text.length + 1) < 0) throw new Malformed('a JSON value overlaps itself');
    return text;
  };
  function read(type: number, fields: FieldReader, depth: number): Json {
    spend('');
    if (!JsonContainer.holds(type)) {
      scalar.length = 0;
      writeJsonValue(scalar, type, fields, depth, Infinity);
      return spend(scalar.bytes.toString('utf8', 0, scalar.length));
    }
    const container = new JsonContainer(type, fields, depth);
    const values = Array.from({ length: container.count }, (_, at) =>
      read(container.type(at), container.value(at), depth + 1),
    );
    const keyOf = (key: FieldReader) => spend(key.text(key.end - key.at));
    return container.isObject ? new Map(values.map((value, at) => [keyOf(container.key(at)), value])) : values;
  }
  return document.done ? 'null' : read(document.uint(1), document, 0);
}

/** A member's name or an element's index. Negative indexes count from the end. */
type Step = string | number;

function parsePath(path: string): Step[] {
  const matches = [...path.slice(1).matchAll(/\.("(?:[^"\\]|\\.)*"|[^."[]+)|\[(?:(\d+)|last(?:-(\d+))?)\]/gsy)];
  if (`$${matches.map(([text]) => text).join('')}` !== path) throw misfit();
  return matches.map(([, name, index, fromEnd = 0]) => {
    if (name === undefined) return index === undefined ? -1 - Number(fromEnd) : Number(index);
    try {
      return name.startsWith('"') ? (JSON.parse(name) as string) : name;
    } catch {
      throw misfit();
    }
  });
}

function misfit(): Malformed {
  return new Malformed('a partial JSON update does not fit the old value');
}

function childOf(parent: Json | undefined, step: Step): Json | undefined {
  if (typeof step === 'string') return parent instanceof Map ? parent.get(step) : undefined;
  return Array.isArray(parent) ? parent.at(step) : undefined;
}

function applyEdit(root: Json[], edit: number, path: Step[], value: Json): void {
  let parent: Json | undefined = root;
  let step: Step = 0;
  for (const next of path) {
    const child = childOf(parent, step);
    // To a path, anything but an array is its own only element.
    if ((next === 0 || next === -1) && !Array.isArray(child)) continue;
    [parent, step] = [child, next];
  }
  if (edit > Edit.Remove || (edit !== Edit.Insert && childOf(parent, step) === undefined)) throw misfit();
  if (parent instanceof Map && typeof step === 'string') {
    if (edit === Edit.Remove) parent.delete(step);
    else parent.set(step, value);
  } else if (Array.isArray(parent) && typeof step === 'number' && (parent !== root || edit === Edit.Replace)) {
    parent.splice(step, edit === Edit.Insert ? 0 : 1, ...(edit === Edit.Remove ? [] : [value]));
  } else throw misfit();
}

/** Members go by the length of their key in bytes, and then by those bytes. */
function format(value: Json): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return `[${value.map(format).join(', ')}]`;
  const members = [...value]
    .map(([key, member]) => ({ bytes: Buffer.from(key), text: `${JSON.stringify(key)}: ${format(member)}` }))
    .sort((a, b) => a.bytes.length - b.bytes.length || a.bytes.compare(b.bytes));
  return `{${members.map(({ text }) => text).join(', ')}}`;
}
