import { openSecret, sealSecret } from '@/server/control/secrets';
import { type ConfigDocument, type Path, pathKey } from './document';

const ONLY_VARIABLE = /^\s*\$\{\w+\}\s*$/;
/** A user name may hold a raw @, as in `me@server:password@host`. */
const URL_PASSWORD = /^(\s*\w+:\/\/(?:[^:/@]*:|[^:/?]*:(?=[^/?]*@)))(.*)(?=@)/;
const SECRET_PARAMETER = /([?&])([^=&]*(?:password|secret|token)[^=&]*)=([^&]*)/gi;

/** A group's or an application's config, apart from its secrets. */
export interface SplitConfig {
  /** With `${NAME}` in place of each secret. */
  template: object;
  /** By dotted path. */
  secrets: Record<string, string>;
}

/** What export prints for the secret at `path`: the user's own variables, or else ones named after its owner. */
export function templateOf(document: ConfigDocument, path: Path, value: string): string {
  const written = document.written?.get(pathKey(path)) ?? value;
  const variable = (text: string, ...words: string[]) => {
    const name = [path[1], ...words].join('_').replace(/\W+/g, '_').replace(/^\d/, '_$&');
    return ONLY_VARIABLE.test(text) ? text : `\${${name.toUpperCase()}}`;
  };
  const place = path
    .slice(2)
    .map(String)
    .filter((key) => key !== 'url');
  if (path.at(-1) === 'password' || !/^\s*\w+:\/\//.test(written)) return variable(written, ...place);
  return written
    .replace(
      SECRET_PARAMETER,
      (_, mark: string, key: string, text: string) => `${mark}${key}=${variable(text, ...place, key)}`,
    )
    .replace(URL_PASSWORD, (_, start: string, text: string) => start + variable(text, ...place, 'password'));
}

export function splitSecrets(
  document: ConfigDocument,
  path: Path,
  config: object,
  secretPaths: readonly string[],
): SplitConfig {
  const template = structuredClone(config);
  const secrets: SplitConfig['secrets'] = {};
  for (const dotted of secretPaths) {
    const { holder, key } = locate(template, dotted);
    const value = holder?.[key];
    if (typeof value !== 'string') continue;
    secrets[dotted] = value;
    holder![key] = templateOf(document, [...path, ...dotted.split('.')], value);
  }
  return { template, secrets };
}

export function joinSecrets({ template, secrets }: SplitConfig): object {
  const config = structuredClone(template);
  for (const [dotted, value] of Object.entries(secrets)) {
    const { holder, key } = locate(config, dotted);
    holder![key] = value;
  }
  return config;
}

export function sealSecrets({ secrets }: SplitConfig): string | null {
  return Object.keys(secrets).length > 0 ? sealSecret(JSON.stringify(secrets)) : null;
}

export function storedConfig({
  config,
  sealedSecrets,
}: {
  config: unknown;
  sealedSecrets: string | null;
}): SplitConfig {
  return {
    template: config as object,
    secrets: sealedSecrets ? (JSON.parse(openSecret(sealedSecrets)) as SplitConfig['secrets']) : {},
  };
}

function locate(config: object, dotted: string): { holder?: Record<string, unknown>; key: string } {
  const keys = dotted.split('.');
  const key = keys.pop()!;
  type Holder = Record<string, unknown> | undefined;
  return { holder: keys.reduce((holder, step) => holder?.[step] as Holder, config as Holder), key };
}
