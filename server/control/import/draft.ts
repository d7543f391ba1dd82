/** The tailrace.yaml in the making, with what its user must still do. */
export class Draft {
  readonly connections: Record<string, { url: string }> = {};
  readonly groups: Record<string, Record<string, unknown>> = {};
  readonly publishers: Record<string, Record<string, unknown>> = {};
  /** By name, what each `${NAME}` stands for. */
  readonly variables = new Map<string, string>();
  readonly tasks = new Set<string>();

  /** Stands for a secret, or for something that PowerExchange's text files do not say. */
  variable(owner: string, what: string, meaning: string): string {
    const name = `${owner}_${what}`.replace(/\W+/g, '_').replace(/^\d/, '_$&').toUpperCase();
    this.variables.set(name, meaning);
    return `\${${name}}`;
  }
}

/** A name that Tailrace takes, and that `taken` does not have yet. */
export function freshName(wanted: string, taken: object): string {
  const name =
    wanted
      .replace(/[^A-Za-z\d_.-]+/g, '-')
      .replace(/^[_.-]+/, '')
      .slice(0, 56) || 'imported';
  for (let count = 1; ; count++) {
    const candidate = count === 1 ? name : `${name}-${count}`;
    if (!Object.hasOwn(taken, candidate)) return candidate;
  }
}

/** Text from a user's file, safe from being read as a variable. */
export function literal(text: string): string {
  return text.replace(/\$\{/g, () => '$${');
}
