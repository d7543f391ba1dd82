export const PAGE_SIZE = 50;

/** Part of a list that is short enough to count. */
export interface Page<T> {
  items: T[];
  /** From 1. */
  page: number;
  pageCount: number;
  /** How many items come before this page. */
  offset: number;
  total: number;
}

/** A page past either end gives the nearest one, since lists shrink under an open browser. */
export function placePage(total: number, wanted = 1): Omit<Page<never>, 'items'> {
  const pageCount = Math.max(1, Math.ceil(total / PAGE_SIZE));
  const page = Math.min(Math.max(1, wanted), pageCount);
  return { page, pageCount, offset: (page - 1) * PAGE_SIZE, total };
}

export function pageOf<T>(all: T[], wanted?: number): Page<T> {
  const place = placePage(all.length, wanted);
  return { ...place, items: all.slice(place.offset, place.offset + PAGE_SIZE) };
}

/** Asks for the items just before or just after a key. With neither, the newest. */
export interface Cursor {
  before?: number;
  after?: number;
}

/** Part of a list that grows at its head, newest first. Its cost does not depend on the list's length. */
export interface Slice<T> {
  items: T[];
  newer: Cursor | null;
  older: Cursor | null;
}

type ReadRange<T> = (range: { lt?: number; gt?: number }, order: 'asc' | 'desc', take: number) => Promise<T[]>;

export async function sliceOf<T>(cursor: Cursor, read: ReadRange<T>, keyOf: (item: T) => number): Promise<Slice<T>> {
  const items =
    cursor.after === undefined
      ? await read({ lt: cursor.before }, 'desc', PAGE_SIZE)
      : (await read({ gt: cursor.after }, 'asc', PAGE_SIZE)).reverse();
  if (items.length === 0) {
    const fromNewest = cursor.before === undefined && cursor.after === undefined;
    return fromNewest ? { items, newer: null, older: null } : sliceOf({}, read, keyOf);
  }
  const after = keyOf(items[0]!);
  const before = keyOf(items.at(-1)!);
  const [newer, older] = await Promise.all([read({ gt: after }, 'asc', 1), read({ lt: before }, 'desc', 1)]);
  return { items, newer: newer.length > 0 ? { after } : null, older: older.length > 0 ? { before } : null };
}
