import { createHash } from 'node:crypto';

/** A table is split into ranges of about this many pages, 32 MB, so that lanes finish together. */
const PART_PAGES = 4096;
/** Well inside the 2^31 transactions within which `age` can compare two. */
const MAX_PLAN_AGE = 1_000_000_000n;

export interface Storage {
  pages: number;
  /** A row keeps its page for as long as this stays the same, unless the row itself changes. */
  filenode: number;
  /** Column grants do not cover `ctid` and `xmin`. */
  addressable: boolean;
}

export interface PageRanges {
  conditions: string[];
  plan?: string;
  /** Set when an earlier plan is kept: finds the rows that were written since, which the ranges then leave out. */
  overlap?: string;
}

/** `xmin` is the snapshot's oldest running transaction. */
export function pageRanges(leaves: Storage[], addressable: boolean, xmin: bigint, earlier?: string): PageRanges {
  const files = createHash('sha256')
    .update(leaves.map(({ filenode }) => filenode).join())
    .digest('hex');
  const [, oldFiles, oldLongest, oldCount, oldXmin] = /^(\w+) (\d+) (\d{1,7}) (\d+)$/.exec(earlier ?? '') ?? [];
  if (addressable && oldFiles === files && xmin >= BigInt(oldXmin!) && xmin - BigInt(oldXmin!) < MAX_PLAN_AGE) {
    const settled = `age(xmin) > age('${BigInt(oldXmin!) % 2n ** 32n}'::xid)`;
    const conditions = divide(Number(oldLongest), Number(oldCount)).map((range) => `${range} AND ${settled}`);
    return { conditions, plan: earlier, overlap: `NOT (${settled})` };
  }
  const longest = leaves.reduce((most, { pages }) => Math.max(most, pages), 0);
  const count = Math.min(longest, Math.round(leaves.reduce((sum, { pages }) => sum + pages, 0) / PART_PAGES));
  if (count < 2 || !addressable) return { conditions: ['true'] };
  return { conditions: divide(longest, count), plan: `${files} ${longest} ${count} ${xmin}` };
}

function divide(pages: number, count: number): string[] {
  const bound = (part: number) => `'(${Math.floor((pages * part) / count)},0)'::tid`;
  return Array.from({ length: count }, (_, part) =>
    [part > 0 && `ctid >= ${bound(part)}`, part < count - 1 && `ctid < ${bound(part + 1)}`]
      .filter(Boolean)
      .join(' AND '),
  );
}
