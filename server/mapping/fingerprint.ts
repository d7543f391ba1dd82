import { createHmac } from 'node:crypto';
import { findColumn } from '@/server/schemas/table-pattern';
import type { TableMapping } from './extraction-map';
import { spellingOf } from './expressions/parse';
import { hides } from './masks';

const byKey = (_key: string, value: unknown) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Changes whenever rows that were delivered under the mapping would now be delivered otherwise. Empty for a plain one. */
export function mappingFingerprint(mapping: TableMapping): string {
  const { dataMaps, transform = {} } = mapping.map;
  const { filter, style = 'mirror', maskKey = '' } = transform;
  const columns = Object.entries(transform.columns ?? {}).filter(([, settings]) => Object.keys(settings).length > 0);
  if (dataMaps.length + columns.length === 0 && filter === undefined && style === 'mirror') return '';
  const spelt = columns.map(([name, { value, ...others }]) => [name, { ...others, value: value && spellingOf(value) }]);
  const facts = { dataMaps, style, filter: filter && spellingOf(filter), columns: Object.fromEntries(spelt) as object };
  const key = columns.some(([, { mask }]) => mask === 'hash') ? maskKey : '';
  const digest = createHmac('sha256', key).update(JSON.stringify(facts, byKey)).digest('hex');
  return `${style} ${digest.slice(0, 32)} ${hiddenIds(mapping).join()}`;
}

/** Whether the target keeps rows that the source no longer has, and that a reload would lose. */
export function keepsPast({ map }: TableMapping): boolean {
  return (map.transform?.style ?? 'mirror') !== 'mirror';
}

/** The same, for rows that were delivered under the mapping with this fingerprint. */
export function keptPast(fingerprint = ''): boolean {
  return fingerprint !== '' && !fingerprint.startsWith('mirror');
}

function hiddenIds({ shape, map }: TableMapping): number[] {
  return Object.entries(map.transform?.columns ?? {})
    .flatMap(([name, settings]) => (hides(settings) && findColumn(shape?.columns ?? [], name)?.id) || [])
    .sort((a, b) => a - b);
}

/** A column that the same mapping hid under this fingerprint, and that has since given its name to another. */
export function exposedColumn(mapping: TableMapping, fingerprint = ''): string | undefined {
  const [, digest, ids = ''] = fingerprint.split(' ');
  if (digest !== mappingFingerprint(mapping).split(' ')[1]) return undefined;
  const exposed = ids
    .split(',')
    .map(Number)
    .filter((id) => id > 0 && !hiddenIds(mapping).includes(id));
  return mapping.shape?.columns.find(({ id }) => exposed.includes(id))?.name;
}
