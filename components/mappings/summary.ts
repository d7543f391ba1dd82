import { plural } from '@/components/format';
import type { ColumnSettings, MappingConfig, Style } from '@/server/schemas/mapping';

const KINDS: Record<string, (settings: ColumnSettings) => unknown> = {
  renamed: ({ name }) => name,
  cast: ({ type }) => type,
  computed: ({ value }) => value,
  masked: ({ mask = 'none' }) => mask !== 'none',
  dropped: ({ drop }) => drop,
};

/** Such as "2 renamed, 1 masked". Empty if the mapping leaves every column alone. */
export function summarizeColumns({ columns = {} }: MappingConfig): string {
  return Object.entries(KINDS)
    .map(([word, applies]) => [Object.values(columns).filter(applies).length, word] as const)
    .flatMap(([count, word]) => (count > 0 ? `${count} ${word}` : []))
    .join(', ');
}

export function summarizePreview({
  tried,
  filtered,
  refused,
}: Record<'tried' | 'filtered' | 'refused', number>): string {
  const stopping = refused > 0 ? `, and ${refused} would stop delivery` : '';
  return `Tried on ${plural(tried, 'logged change')}: the filter leaves out ${filtered}${stopping}.`;
}

export const STYLE_NAMES: Record<Style, string> = {
  mirror: 'Mirror',
  'soft-delete': 'Soft delete',
  history: 'History',
};
