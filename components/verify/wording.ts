import { formatCount, plural } from '@/components/format';
import {
  differencesIn,
  type Sample,
  STAGES,
  unmended,
  type Verdict,
  type VerifyProgress,
} from '@/server/schemas/verification';

/** `share` is how much of the stage is done, where that is known. */
export function describeProgress({ stage, rows, estimatedRows = 0 }: VerifyProgress): { text: string; share?: number } {
  if (rows === undefined) return { text: STAGES[stage] };
  return { text: `${STAGES[stage]}: ${formatCount(rows)} rows`, share: rows / Math.max(rows, estimatedRows, 1) };
}

export function describeSample({ kind, key, columns }: Sample): string {
  return `${kind} ${key}${columns ? ` in ${columns.join(', ')}` : ''}`;
}

export function summarize(verdict: Verdict): string {
  const { tables, position } = verdict;
  if (position === '') return 'There is no table to compare.';
  const rows = tables.reduce((sum, table) => sum + table.rows, 0);
  const [found, left] = [tables.reduce((sum, table) => sum + differencesIn(table), 0), unmended(verdict)];
  const compared = `Compared ${plural(rows, 'row')} at position ${position}`;
  if (found === 0) return `${compared}: the target equals the source.`;
  const repaired = left === found ? '' : `, ${left === 0 ? 'all' : formatCount(found - left)} repaired`;
  return `${compared}: ${plural(found, 'difference')}${repaired}.`;
}
