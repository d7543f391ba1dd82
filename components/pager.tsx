import Link from 'next/link';
import type { Query } from '@/app/query';
import type { Cursor, Page, Slice } from '@/server/control/views/paging';
import { formatCount, plural, withQuery } from './format';

export function PagePager({ page: found, query, noun }: { page: Page<unknown>; query: Query; noun: string }) {
  const { page, pageCount, offset, items, total } = found;
  if (pageCount === 1) return <p>{plural(total, noun)}</p>;
  return (
    <>
      <p className="mr-auto tabular-nums">
        {formatCount(offset + 1)}–{formatCount(offset + items.length)} of {plural(total, noun)}
      </p>
      <Step title="Previous" href={page > 1 && withQuery({ ...query, page: page - 1 })} />
      <Step title="Next" href={page < pageCount && withQuery({ ...query, page: page + 1 })} />
    </>
  );
}

export function SlicePager({ slice: { newer, older }, query }: { slice: Slice<unknown>; query: Query }) {
  const at = ({ before, after }: Cursor) => withQuery({ ...query, before, after });
  return (
    <div className="ml-auto flex gap-2">
      <Step title="Newest" href={newer !== null && at({})} />
      <Step title="Newer" href={newer !== null && at(newer)} />
      <Step title="Older" href={older !== null && at(older)} />
    </div>
  );
}

function Step({ title, href }: { title: string; href: string | false }) {
  return href ? (
    <Link href={href} prefetch={false} scroll={false} className="button h-7 text-ink">
      {title}
    </Link>
  ) : (
    <button disabled className="button pointer-events-none h-7 opacity-50">
      {title}
    </button>
  );
}
