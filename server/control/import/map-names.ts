/** An extraction map's name is `SCHEMA.REGISTRATION_TABLE`, and a registration's name has no underscore. */
const MAP_NAME = /^(?:([^.\s]+)\.)?([^._\s]+)_([^."]+)$/;

export function parseMapName(text: string): { map: string; table: string } | undefined {
  const [, , registration, table] = MAP_NAME.exec(text) ?? [];
  return table && !text.includes('*') ? { map: `${registration}_${table}`, table } : undefined;
}

/** The table patterns that choose what a pattern of map names does. Undefined if that depends on registration names. */
export function tablePatternsFor(text: string): string[] | undefined {
  if (/^([^.\s]+\.)?\*$/.test(text)) return ['*'];
  const [, , registration, table] = MAP_NAME.exec(text) ?? [];
  if (registration === '*') return [table!, `*_${table}`];
  return table && !registration!.includes('*') ? [table] : undefined;
}
