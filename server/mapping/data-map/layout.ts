import { TailraceError } from '@/server/errors';
import type { RecordLayoutConfig } from '@/server/schemas/data-map';
import type { CodePage } from './code-page';
import { type Entry, parseEntries } from './entries';
import { BadCopybook, shown } from './faults';
import { type Format, formatter } from './formats';
import { MAX_RECORD_BYTES } from './picture';

/** A group or a field. Offsets and sizes are those of a record whose tables are all full. */
export interface Item {
  entry: Entry;
  parent?: Item;
  /** A group's items. Those in one area share their bytes, through REDEFINES. */
  areas: Item[][];
  /** The area of its parent that it is in. */
  area: Item[];
  format?: Format;
  /** Of its first occurrence. */
  offset: number;
  /** Of one occurrence. */
  size: number;
  /** Unused bytes before it, and at the end of each occurrence, that SYNCHRONIZED calls for. */
  slackBefore: number;
  slackAfter: number;
  /** The field that says how often it occurs. */
  counter?: Item;
  isCounter: boolean;
  /** Whether it holds a counter or a table that has one, and so must be read even if it is not delivered. */
  steers: boolean;
  /** How many columns one occurrence gives. */
  cells: number;
}

export const MAX_FIELDS = 10_000;

export const timesOf = (item: Item) => item.entry.occurs?.max ?? 1;

/** As a column spells it. */
export const plainName = (name: string) => name.replace(/[^\p{L}\p{N}#@$]+/gu, '_').replace(/^_|_$/g, '');
const keyOf = (name = '') => plainName(name).toUpperCase();

export function* ancestry(item: Item | undefined): Generator<Item> {
  for (; item; item = item.parent) yield item;
}

/** The record, as a group that holds the copybook's outermost items. */
export function buildLayout(config: RecordLayoutConfig, page: CodePage): Item {
  const { record, named } = buildTree(parseEntries(config.copybook));
  const omitted = new Set(config.omit.flatMap((name) => named.get(keyOf(name)) ?? refuseOmit(name)));
  const formatOf = formatter(config, page);

  const describe = (item: Item, inherited: Pick<Entry, 'usage' | 'sign' | 'synchronized'>, delivered: boolean) => {
    const { entry } = item;
    entry.usage ??= inherited.usage;
    entry.synchronized ??= inherited.synchronized;
    delivered &&= !omitted.has(item);
    if (item.areas.length === 0) {
      item.format = formatOf(entry, inherited.sign);
      item.cells = Number(delivered && entry.name !== undefined);
    }
    for (const child of item.areas.flat()) {
      describe(child, { ...entry, sign: entry.sign ?? inherited.sign }, delivered);
      item.cells += child.cells * timesOf(child);
    }
    if (entry.occurs?.dependingOn) linkCounter(item, entry.occurs.dependingOn, named);
  };
  describe(record, {}, true);
  place(record, 0);

  if (record.cells > 0 && record.cells <= MAX_FIELDS) return record;
  throw new TailraceError(
    'bad-config',
    `The copybook gives ${record.cells === 0 ? 'no field' : `${record.cells} fields, and the most is ${MAX_FIELDS}`}.`,
    record.cells === 0 ? 'Name a field, or omit fewer.' : 'Each occurrence is a field. Name large tables under "omit".',
  );
}

function refuseOmit(name: string): never {
  throw new TailraceError(
    'bad-config',
    `The copybook has no ${shown(name)} to omit.`,
    'Name a field or a group of it.',
  );
}

function newItem(entry: Entry, parent?: Item): Item {
  const unplaced = { offset: 0, size: 0, slackBefore: 0, slackAfter: 0 };
  return { entry, parent, areas: [], area: [], ...unplaced, isCounter: false, steers: false, cells: 0 };
}

function buildTree(entries: Entry[]) {
  const record = newItem({ line: 1, level: 0 });
  const named = new Map<string, Item[]>();
  let last = record;
  for (const entry of entries) {
    const parent = [...ancestry(last)].find((item) => item.entry.level < entry.level)!;
    if (parent.entry.picture !== undefined)
      throw new BadCopybook(
        entry.line,
        `${parent.entry.name ?? 'FILLER'} has a picture, so it can have no fields under it`,
      );
    last = newItem(entry, parent);
    const area = parent.areas.at(-1);
    const redefined = keyOf(entry.redefines);
    // Several records in one copybook describe the same bytes.
    if (area && entry.level === 1 && area[0]!.entry.level === 1) area.push(last);
    else if (!redefined || (!area && parent === record)) parent.areas.push([last]);
    else if (area?.some((item) => keyOf(item.entry.name) === redefined)) area.push(last);
    else throw new BadCopybook(entry.line, `${entry.redefines} is not the item just before, so it cannot be redefined`);
    last.area = parent.areas.at(-1)!;
    const key = keyOf(entry.name);
    if (key && !named.get(key)?.push(last)) named.set(key, [last]);
  }
  return { record, named };
}

function linkCounter(table: Item, [name, ...groups]: string[], named: Map<string, Item[]>): void {
  const refuse = (cause: string, fix?: string) =>
    new BadCopybook(table.entry.line, `the table depends on ${name}, which ${cause}`, fix);
  const found = (named.get(keyOf(name)) ?? []).filter((item) =>
    groups.every((group) => named.get(keyOf(group))?.some((outer) => [...ancestry(item.parent)].includes(outer))),
  );
  if (found.length > 1) throw refuse('names several fields', `Write ${name} OF its group.`);
  const [counter] = found;
  const around = [...ancestry(table)];
  // Only items that come before the table have a format yet.
  if (!counter?.format || around.includes(counter)) throw refuse('is no field before it in the record');
  const { type } = counter.format;
  if (type.kind !== 'integer' && !(type.kind === 'decimal' && type.scale === 0)) throw refuse('is not a whole number');
  if ([...ancestry(counter)].some((item) => item.entry.occurs && !around.includes(item)))
    throw refuse('is in another table');
  table.counter = counter;
  counter.isCounter = true;
  for (const item of [...around, ...ancestry(counter)]) item.steers = true;
}

const boundaryOf = ({ entry, format }: Item) => (entry.synchronized && format?.boundary) || 1;
const firstBoundary = (item: Item): number => (item.format ? boundaryOf(item) : firstBoundary(item.areas[0]![0]!));
const slackTo = (offset: number, boundary: number) => (boundary - (offset % boundary)) % boundary;

/** Sets offsets and sizes, and returns the widest boundary within the item. */
function place(item: Item, offset: number): number {
  let widest = boundaryOf(item);
  let end = offset + (item.format?.size ?? 0);
  for (const area of item.areas) {
    const start = end + (area[0]!.slackBefore = slackTo(end, firstBoundary(area[0]!)));
    for (const child of area) {
      widest = Math.max(widest, place(child, start));
      end = Math.max(end, start + child.size * timesOf(child));
      if (end > MAX_RECORD_BYTES)
        throw new BadCopybook(child.entry.line, 'the record grows past 1 MB, which is the most');
    }
  }
  item.offset = offset;
  item.slackAfter = item.entry.occurs && !item.format ? slackTo(end - offset, widest) : 0;
  item.size = end - offset + item.slackAfter;
  return widest;
}
