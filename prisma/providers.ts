export const providers = ['sqlite', 'postgresql'] as const;
export type Provider = (typeof providers)[number];

/** `schema.prisma` is written for SQLite, which it names only as its provider and in its output folder. */
export function schemaFor(provider: Provider, schema: string): string {
  return schema.replaceAll('sqlite"', `${provider}"`);
}
