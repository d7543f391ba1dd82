import { LineCounter, parseDocument } from 'yaml';
import type * as z from 'zod';
import { messageOf, TailraceError } from '@/server/errors';

export const MAX_CONFIG_BYTES = 4 << 20;
const SHOWN_ISSUES = 10;
const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)\}/g;

export type Path = PropertyKey[];

/** The contents of a tailrace.yaml, not yet checked. */
export interface ConfigDocument {
  values: unknown;
  /** By `pathKey`, each text that named a variable, as it was written. */
  written?: Map<string, string>;
}

export const pathKey = (path: Path): string => JSON.stringify(path);

/** Variables are read after parsing, so that no value can change the file's structure. Null leaves them as written. */
export function readConfig(text: string, environment: Record<string, string | undefined> | null): ConfigDocument {
  if (text.length > MAX_CONFIG_BYTES) {
    throw new TailraceError(
      'bad-config',
      'The config is larger than 4 MB.',
      'Choose tables by pattern, or split it into files.',
    );
  }
  if (/[\0\uFFFD]/.test(text))
    throw new TailraceError('bad-config', 'The config is not UTF-8 text.', 'Save it as UTF-8.');
  if (!environment) return { values: parseYaml(text) };
  const written = new Map<string, string>();
  const expand = (value: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, at) => expand(item, [...path, at]));
    if (value && typeof value === 'object') {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key])]));
    }
    if (typeof value !== 'string' || !value.includes('${')) return value;
    written.set(pathKey(path), value);
    return interpolate(value, path, environment);
  };
  return { values: expand(parseYaml(text), []), written };
}

function parseYaml(text: string): unknown {
  const lineCounter = new LineCounter();
  // The library's own messages quote the line, which may hold a password.
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), {
    prettyErrors: false,
    lineCounter,
    merge: true,
    stringKeys: true,
  });
  const [error] = document.errors;
  if (error) {
    const cause = error.message.split(/: ["'`]/)[0];
    const { line } = lineCounter.linePos(error.pos[0]);
    const oddSpace = text.split(/\r\n?|\n/)[line - 1]?.includes('\u00A0') && 'it holds a no-break space';
    const message = `The config is not valid YAML at line ${line}: ${oddSpace || cause}.`;
    throw new TailraceError(
      'bad-config',
      message,
      'Indent with spaces, and put quotes around a value that holds ${NAME}, * or ": ".',
    );
  }
  try {
    const values: unknown = document.toJS();
    // An anchor inside itself would never end.
    JSON.stringify(values);
    return values;
  } catch (error) {
    const message = `The config is not valid YAML: ${messageOf(error).split('\n')[0]}.`;
    throw new TailraceError('bad-config', message, 'Put quotes around a value that starts with *.');
  }
}

function interpolate(text: string, path: Path, environment: Record<string, string | undefined>): string {
  const login = /^\s*\w+:\/\/[^/]*@/.exec(text)?.[0].length ?? 0;
  return text.replace(VARIABLE, (whole, escaped: string, name: string, at: number) => {
    if (escaped) return whole.slice(1);
    const value = environment[name];
    if (value === undefined) {
      throw new TailraceError(
        'bad-config',
        `${describePath(path)} needs the environment variable ${name}, which is not set.`,
        `Set ${name}.`,
      );
    }
    // In a URL's login or parameters, any character of a password must survive.
    const inParameter = /^\s*\w+:\/\/.*\?.*=$/.test(text.slice(0, at));
    return at < login || inParameter ? encodeURIComponent(value) : value;
  });
}

export function describePath(path: Path): string {
  return (
    path.map((part, at) => (typeof part === 'number' ? `[${part}]` : `${at > 0 ? '.' : ''}${String(part)}`)).join('') ||
    'The config'
  );
}

/** Parses `value`, which stands at `path` in the config. No message repeats a value. */
export function parseConfig<Output>(
  schema: z.ZodType<Output>,
  value: unknown,
  path: Path,
  fix = 'Correct the config. docs/configuration.md lists every key.',
): Output {
  const result = schema.safeParse(value, { error: describeIssue });
  if (result.success) return result.data;
  const { issues } = result.error;
  const lines = issues.slice(0, SHOWN_ISSUES).map((issue) => {
    const message = issue.code === 'invalid_key' ? issue.issues[0]!.message : issue.message;
    return `${describePath([...path, ...issue.path])}: ${message}.`;
  });
  if (issues.length > SHOWN_ISSUES) lines.push(`And ${issues.length - SHOWN_ISSUES} more.`);
  throw new TailraceError('bad-config', lines.join('\n'), fix);
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input == null) return 'It is missing';
  if (issue.code !== 'unrecognized_keys') return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  return `There is no key ${issue.keys.map((key) => JSON.stringify(key.slice(0, 40))).join(' or ')}. The keys are ${known.join(', ')}`;
}
