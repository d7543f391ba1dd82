export type Environment = Record<string, string | undefined>;

/** The user's own settings could point at their real metadata, and extra authorities slow every start of Node. */
export function inheritedEnvironment(): Environment {
  const isOwn = (name: string) => /^(TAILRACE_|PG|NODE_EXTRA_CA_CERTS$)/.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOwn(name)));
}
