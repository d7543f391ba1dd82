import type { Change, Feed } from './method';

interface Cursor {
  feed: AsyncIterator<Change[]>;
  changes: Change[];
  at: number;
}

function precedes(a: Cursor, b: Cursor): boolean {
  const x = a.changes[a.at]!;
  const y = b.changes[b.at]!;
  return x.commit === y.commit ? x.order < y.order : x.commit < y.commit;
}

/** Moves the first cursor back to its place among the others, which are in order. */
function sink(cursors: Cursor[]): void {
  const first = cursors[0]!;
  let at = 0;
  for (; at + 1 < cursors.length && precedes(cursors[at + 1]!, first); at++) cursors[at] = cursors[at + 1]!;
  cursors[at] = first;
}

async function refill(cursor: Cursor): Promise<boolean> {
  for (let next; !(next = await cursor.feed.next()).done;) {
    [cursor.changes, cursor.at] = [next.value, 0];
    if (next.value.length > 0) return true;
  }
  return false;
}

/** All the feeds as one. It holds one batch of each. */
export async function* merge(feeds: Feed[]): Feed {
  const all = feeds.map((feed): Cursor => ({ feed: feed[Symbol.asyncIterator](), changes: [], at: 0 }));
  const cursors: Cursor[] = [];
  try {
    for (const cursor of all) {
      if (!(await refill(cursor))) continue;
      cursors.unshift(cursor);
      sink(cursors);
    }
    while (cursors.length > 0) {
      const merged: Change[] = [];
      let first = cursors[0]!;
      for (merged.push(first.changes[first.at++]!); first.at < first.changes.length;) {
        sink(cursors);
        first = cursors[0]!;
        merged.push(first.changes[first.at++]!);
      }
      yield merged;
      if (await refill(first)) sink(cursors);
      else cursors.shift();
    }
  } finally {
    for (const { feed } of all) await feed.return?.();
  }
}
