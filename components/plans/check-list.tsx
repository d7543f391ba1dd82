import { ChevronRight, CircleCheck, CircleX, TriangleAlert } from 'lucide-react';
import { Fix } from '@/components/fix';
import { formatCount, plural } from '@/components/format';
import type { Check } from '@/server/checks';

type Shown = Check & { subject?: string };

const marks = {
  passed: <CircleCheck role="img" aria-label="Passed" className="icon mt-0.5 text-good" />,
  warning: <TriangleAlert role="img" aria-label="Warning" className="icon mt-0.5 text-warn" />,
  failed: <CircleX role="img" aria-label="Failed" className="icon mt-0.5 text-bad" />,
};
const SHOWN_FAULTS = 100;

export const anyFailed = (checks: Check[]) => checks.some(({ result }) => result === 'failed');

/** Failures first, then warnings. Those that passed are folded away, unless `unfolded` and all did. */
export function CheckList({ checks, unfolded }: { checks: Shown[]; unfolded?: boolean }) {
  const having = (wanted: Check['result']) => checks.filter(({ result }) => result === wanted);
  const [faults, passed] = [[...having('failed'), ...having('warning')], having('passed')];
  if (checks.length === 0) return null;
  return (
    <div className="panel divide-y">
      {faults.length > 0 && <Rows checks={faults.slice(0, SHOWN_FAULTS)} />}
      {faults.length > SHOWN_FAULTS && (
        <p className="px-3 py-2 text-muted">And {formatCount(faults.length - SHOWN_FAULTS)} more.</p>
      )}
      {passed.length > 0 && (
        <details open={unfolded && faults.length === 0} className="group">
          <summary className="flex cursor-pointer items-center gap-2.5 rounded-lg px-3 py-2 font-medium -outline-offset-2 group-open:rounded-none group-open:border-b">
            <ChevronRight className="icon text-muted group-open:rotate-90" />
            {plural(passed.length, 'check')} passed
          </summary>
          <Rows checks={passed} />
        </details>
      )}
    </div>
  );
}

function Rows({ checks }: { checks: Shown[] }) {
  return (
    <ul className="divide-y">
      {checks.map(({ name, result, message, fix, subject }, at) => (
        <li key={at} className="flex gap-2.5 px-3 py-2">
          {marks[result]}
          <div className="min-w-0 flex-1 space-y-1.5 wrap-anywhere">
            <p className="flex justify-between gap-4">
              <span className={result === 'passed' ? undefined : 'font-medium'}>{message}</span>
              <span className="shrink-0 text-xs/5 text-muted max-sm:hidden">
                {subject ? `${subject} · ${name}` : name}
              </span>
            </p>
            {fix && (
              <div className="text-muted">
                <Fix text={fix} />
              </div>
            )}
          </div>
        </li>
      ))}
    </ul>
  );
}
