import { ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import type { RecordLayoutConfig } from '@/server/schemas/data-map';
import { type CodePage, codePageNamed } from './code-page';
import { BadRecord } from './faults';
import { type Field, fieldsOf, type Leaf, listLeaves, mayOverlap } from './fields';
import { buildLayout, type Item, plainName, timesOf } from './layout';

/** Writes the cells of the item that starts at `at`, and returns where the next one starts. */
type Step = (at: number) => number;

/** A counter's value in the record that is being read, and where it was. */
interface Count {
  value: number | undefined;
  at: number;
}

interface Reading {
  /** For occurrences beyond a table's count. */
  unusedTag: number;
  /** Only the layout says where the next record starts, so that a bad count cannot be passed over. */
  findsEnd: boolean;
  /** Told of bad data. If it returns, the field is NULL. */
  onBad: (fault: BadRecord) => void;
}

const IN_ROWS: Reading = {
  unusedTag: Tag.Null,
  findsEnd: false,
  onBad(fault) {
    throw fault;
  },
};

const NONE: number[] = [];

export function fillCells(out: ByteWriter, tag: number, count: number): void {
  const target = out.reserve(count);
  for (const end = out.length + count; out.length < end;) target[out.length++] = tag;
}

/** A layout, compiled into steps that write a record's leaf fields as the cells of a row. */
export class RecordDecoder {
  readonly page: CodePage;
  readonly fields: Field[];
  /** Of a record whose tables are all full. */
  readonly maxBytes: number;
  readonly #leaves: Leaf[];
  readonly #read: Step;
  readonly #counts = new Map<Item, Count>();
  readonly #padded = new ByteWriter(0);

  #out = this.#padded;
  #bytes = this.#padded.bytes;
  #start = 0;
  #end = 0;
  #cell = 0;
  #foreign = NONE;
  /** After a bad count, nothing says where the fields are. */
  #lost = false;

  constructor(
    private readonly config: RecordLayoutConfig,
    private readonly reading = IN_ROWS,
  ) {
    this.page = codePageNamed(config.encoding);
    const record = buildLayout(config, this.page);
    this.#leaves = listLeaves(record);
    this.fields = fieldsOf(this.#leaves);
    this.maxBytes = record.size;
    this.#read = this.#item(record, false);
  }

  /** For two of `fields`, by their places. */
  mayOverlap(a: number, b: number): boolean {
    return mayOverlap(this.#leaves[a]!, this.#leaves[b]!, this.config.dependingOn === 'slide');
  }

  /** Appends a cell for each field, and returns how many bytes the layout took. Throws BadRecord. */
  write(out: ByteWriter, bytes: Buffer, start: number, end: number, foreign = NONE): number {
    this.#out = out;
    this.#bytes = bytes;
    this.#start = start;
    this.#end = end;
    this.#cell = 0;
    this.#foreign = foreign;
    this.#lost = false;
    const used = this.#read(start) - start;
    const extra = end - start - this.maxBytes;
    if (extra > 0 && this.config.invalid === 'stop' && !this.#isUnset(end - extra, end)) {
      const reason = `the layout ends here, but the record has ${end - start} bytes`;
      this.reading.onBad(new BadRecord(undefined, this.maxBytes, extra, reason));
    }
    // They may be a whole block, which this table would keep until its next change.
    this.#bytes = this.#padded.bytes;
    return used;
  }

  /** For a record that may have lost its trailing blanks. `foreign` has the offsets of characters not in the code page. */
  writePadded(out: ByteWriter, bytes: Buffer, start: number, end: number, foreign = NONE): void {
    if (end - start >= this.maxBytes) return void this.write(out, bytes, start, end, foreign);
    const padded = this.#padded;
    padded.length = 0;
    padded.reserve(this.maxBytes).fill(this.page.blank, end - start, this.maxBytes);
    padded.copy(bytes, start, end);
    this.write(out, padded.bytes, 0, this.maxBytes, foreign);
  }

  /** `redefined` says that its bytes may be those of another item, so that bad data is no error. */
  #item(item: Item, redefined: boolean): Step {
    const times = timesOf(item);
    if (item.cells === 0 && !item.steers) return (at) => at + item.size * times;
    const once = item.format ? this.#field(item, redefined) : this.#group(item, redefined);
    if (item.counter) return this.#countedTable(item, item.counter, once, redefined);
    if (times === 1) return once;
    return (at) => {
      for (let left = times; left > 0; left--) at = once(at);
      return at;
    };
  }

  #group({ areas, slackAfter }: Item, redefined: boolean): Step {
    const steps = areas.flatMap((area): Step[] => {
      const shared = redefined || area.filter(({ cells }) => cells > 0).length > 1;
      const choices = area.map((item) => this.#item(item, shared));
      const { slackBefore } = area[0]!;
      const step: Step = (at) => choices.reduce((end, choice) => Math.max(end, choice(at)), at);
      return [...(slackBefore ? [(at: number) => at + slackBefore] : []), choices.length > 1 ? step : choices[0]!];
    });
    return (at) => {
      for (let next = 0; next < steps.length; next++) at = steps[next]!(at);
      return at + slackAfter;
    };
  }

  #countedTable(table: Item, counter: Item, once: Step, redefined: boolean): Step {
    const count = this.#counts.get(counter)!;
    const max = timesOf(table);
    const slides = this.config.dependingOn === 'slide';
    return (at) => {
      let times = count.value ?? -1;
      if (times < 0 || times > max) {
        if (!redefined) this.#badCount(table, count.at, at);
        times = 0;
      }
      const end = at + max * table.size;
      for (let left = times; left > 0; left--) at = once(at);
      fillCells(this.#out, this.reading.unusedTag, (max - times) * table.cells);
      this.#cell += (max - times) * table.cells;
      return slides ? at : end;
    };
  }

  #badCount({ counter, entry }: Item, countAt: number, tableAt: number): void {
    if (this.#lost) return;
    const reason = `it is not a count from 0 to ${entry.occurs!.max}, for ${entry.name ?? 'a table'}`;
    const fault = new BadRecord(plainName(counter!.entry.name!), countAt - this.#start, counter!.size, reason);
    if (this.reading.findsEnd) throw fault;
    if (this.config.invalid === 'stop') this.reading.onBad(fault);
    if (this.config.dependingOn === 'pad') return;
    this.#end = Math.min(this.#end, tableAt);
    this.#lost = true;
  }

  #field(item: Item, redefined: boolean): Step {
    const { size, writeRedefined, write: writeAlone } = item.format!;
    const write = (redefined && writeRedefined) || writeAlone;
    const lenient = redefined || this.config.invalid === 'null';
    const step: Step = (at) => {
      const out = this.#out;
      const cell = out.length;
      out.reserve(CELL_HEADER_BYTES);
      out.length += CELL_HEADER_BYTES;
      if (at + size <= this.#end && !this.#hasForeign(at, size) && write(out, this.#bytes, at)) {
        out.bytes[cell] = Tag.Value;
        writeUint32(out.bytes, cell + 1, out.length - cell - CELL_HEADER_BYTES);
      } else {
        if (!lenient) this.#refuseUnlessUnset(item, at);
        out.bytes[cell] = Tag.Null;
        out.length = cell + 1;
      }
      this.#cell++;
      return at + size;
    };
    if (item.isCounter) return this.#counting(item, step);
    return item.cells > 0 ? step : (at) => at + size;
  }

  #counting(counter: Item, step: Step): Step {
    const count: Count = { value: undefined, at: 0 };
    this.#counts.set(counter, count);
    return (at) => {
      const out = this.#out;
      const cell = out.length;
      const next = step(at);
      const isValue = out.bytes[cell] === Tag.Value;
      count.value = isValue ? Number(out.bytes.toString('latin1', cell + CELL_HEADER_BYTES, out.length)) : undefined;
      count.at = at;
      if (counter.cells === 0) {
        out.length = cell;
        this.#cell--;
      }
      return next;
    };
  }

  #hasForeign(at: number, size: number): boolean {
    if (this.#foreign.length === 0) return false;
    const offset = at - this.#start;
    return this.#foreign.some((foreign) => foreign >= offset && foreign < offset + size);
  }

  #refuseUnlessUnset({ format, entry, cells, size }: Item, at: number): void {
    if (this.#lost) return;
    let reason = `it is not a valid ${format!.declared} in ${this.page.name}`;
    if (at + size > this.#end) reason = `the record has only ${this.#end - this.#start} bytes`;
    else if (this.#hasForeign(at, size)) reason = `it has a character that ${this.page.name} lacks`;
    else if (this.#isUnset(at, at + size)) return;
    const name = cells > 0 ? this.fields[this.#cell]!.name : plainName(entry.name!);
    this.reading.onBad(new BadRecord(name, at - this.#start, size, reason));
  }

  /** Whether the bytes are all blanks, all low-values or all high-values, as a program leaves what it does not use. */
  #isUnset(start: number, end: number): boolean {
    const first = this.#bytes[start];
    if (first !== this.page.blank && first !== 0 && first !== 0xff) return false;
    while (start < end && this.#bytes[start] === first) start++;
    return start === end;
  }
}
