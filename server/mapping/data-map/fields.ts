import type { ColumnType } from '@/server/changes/column-type';
import { ancestry, type Item, plainName, timesOf } from './layout';

/** One occurrence of a leaf of the layout. */
export interface Field {
  name: string;
  declared: string;
  type: ColumnType;
  /** From 0, in a record whose tables are all full. */
  offset: number;
  size: number;
}

/** Where a field is in the layout. */
export interface Leaf {
  item: Item;
  /** AMOUNT's third occurrence is AMOUNT_3. */
  suffix: string;
  offset: number;
  /** The items around it, and itself, whose bytes another item describes too. */
  descriptions: Item[];
}

/** Those that are delivered, in layout order. */
export function listLeaves(record: Item): Leaf[] {
  const leaves: Leaf[] = [];
  const visit = (item: Item, outer: string, outerShift: number, around: Item[]) => {
    const descriptions = item.area.length > 1 ? [...around, item] : around;
    for (let at = 0; item.cells > 0 && at < timesOf(item); at++) {
      const suffix = item.entry.occurs ? `${outer}_${at + 1}` : outer;
      const shift = outerShift + at * item.size;
      if (item.format) leaves.push({ item, suffix, offset: item.offset + shift, descriptions });
      for (const child of item.areas.flat()) visit(child, suffix, shift, descriptions);
    }
  };
  visit(record, '', 0, []);
  return leaves;
}

export function fieldsOf(leaves: Leaf[]): Field[] {
  const names = distinctNames(
    leaves.map(({ item, suffix }) =>
      [...ancestry(item)].flatMap(({ entry: { name } }, at) =>
        name ? plainName(name) + (at === 0 ? suffix : '') : [],
      ),
    ),
  );
  return leaves.map(({ item, offset }, at) => {
    const { declared, type, size } = item.format!;
    return { name: names[at]!, declared, type, offset, size };
  });
}

/** Whether two fields can have a byte in common. Where a table `slides` what follows it, offsets rule nothing out. */
export function mayOverlap(a: Leaf, b: Leaf, slides: boolean): boolean {
  const meet = a.offset < b.offset + b.item.size && b.offset < a.offset + a.item.size;
  const moves = (one: Item) =>
    b.descriptions.some((other) => other !== one && other.area === one.area && (one.steers || other.steers));
  return meet || (slides && a.descriptions.some(moves));
}

/** Each path is a name and then its groups. Names that clash take groups until they differ, and failing that a number. */
function distinctNames(paths: string[][]): string[] {
  const names = paths.map((path) => path.shift()!);
  for (let changed = true; changed;) {
    const uses = new Map<string, number>();
    for (const name of names) uses.set(name.toUpperCase(), (uses.get(name.toUpperCase()) ?? 0) + 1);
    changed = false;
    for (const [at, name] of names.entries()) {
      if (uses.get(name.toUpperCase()) === 1 || paths[at]!.length === 0) continue;
      names[at] = `${paths[at]!.shift()}_${name}`;
      changed = true;
    }
  }
  const seen = new Map<string, number>();
  return names.map((name) => {
    const use = (seen.get(name.toUpperCase()) ?? 0) + 1;
    seen.set(name.toUpperCase(), use);
    // No name of a copybook gives two underscores in a row.
    return use === 1 ? name : `${name}__${use}`;
  });
}
