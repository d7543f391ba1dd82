import { SearchX } from 'lucide-react';
import Link from 'next/link';
import { EmptyState } from './empty-state';

export function Missing() {
  return (
    <EmptyState icon={SearchX} title="There is nothing at this address" heading="h1">
      <p>It may have been removed, or the link may be mistyped.</p>
      <Link href="/" prefetch={false} className="button text-ink">
        Go to the overview
      </Link>
    </EmptyState>
  );
}
