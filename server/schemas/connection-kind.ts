const KINDS = {
  postgres: 'postgres',
  postgresql: 'postgres',
  mysql: 'mysql',
  mariadb: 'mysql',
  oracle: 'oracle',
  sqlserver: 'sqlserver',
  mssql: 'sqlserver',
  db2: 'db2',
  kafka: 'kafka',
  file: 'file',
} as const;

export type ConnectionKind = (typeof KINDS)[keyof typeof KINDS];

export const CONNECTION_KINDS = [...new Set(Object.values(KINDS))];

/** What a URL's scheme stands for. */
export function connectionKind(url: string): ConnectionKind | undefined {
  const scheme = url.trim().split(':', 1)[0]!.toLowerCase();
  return Object.hasOwn(KINDS, scheme) ? KINDS[scheme as keyof typeof KINDS] : undefined;
}

export function isSqlTarget(kind: ConnectionKind | undefined): boolean {
  return kind !== 'kafka' && kind !== 'file';
}
