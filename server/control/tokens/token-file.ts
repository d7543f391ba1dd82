import type { RestartTokens } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { parseHex } from './validate';

export const MAX_TOKEN_FILE_BYTES = 4 << 20;
const CURRENT = 'CURRENT_RESTART';

/** `oldest` is a pair of zero tokens. */
export type Override = RestartTokens | 'current' | 'oldest';

export interface TokenFile {
  /** By table name, as written. */
  explicit: Map<string, Override>;
  special?: Override;
}

interface Statement {
  value: string;
  line: number;
}

/** Reads a restart token file. docs/restart.md gives its syntax. */
export function parseTokenFile(text: string): TokenFile {
  if (text.length > MAX_TOKEN_FILE_BYTES)
    throw new TailraceError('bad-config', 'The token file is larger than 4 MB.', 'Check that it is the right file.');
  if (/[\0\uFFFD]/.test(text))
    throw new TailraceError('bad-config', 'The token file is not UTF-8 text.', 'Save it as UTF-8.');
  const byKey = new Map<string, Statement[]>();
  text.split(/\r\n?|\n/).forEach((written, at) => {
    const statement = written.split('<!--')[0]!.trim();
    if (statement === '') return;
    const equals = statement.lastIndexOf('=');
    if (equals <= 0) throw refusal(at + 1, 'is neither NAME=TOKEN nor a comment.', 'Start a comment with <!--');
    const name = statement.slice(0, equals).trim();
    const key = /^restart[12]$/i.test(name) ? name.toUpperCase() : name;
    (byKey.get(key) ?? byKey.set(key, []).get(key)!).push({ value: statement.slice(equals + 1).trim(), line: at + 1 });
  });

  const [first = [], second = []] = ['RESTART1', 'RESTART2'].map((key) => byKey.get(key));
  const stray = first[1] ?? second[1] ?? (first.length !== second.length ? (first[0] ?? second[0]) : undefined);
  if (stray) throw refusal(stray.line, 'breaks the special override.', 'Give RESTART1 and RESTART2 once each.');
  const explicit = [...byKey].filter(([key]) => !/^RESTART[12]$/.test(key));
  return {
    explicit: new Map(explicit.map(([name, pair]) => [name, overrideOf(pair, name)])),
    special: first[0] && overrideOf([first[0], second[0]!], 'the special override'),
  };
}

function overrideOf(pair: Statement[], owner: string): Override {
  if (pair.length !== 2)
    throw refusal(
      pair.at(-1)!.line,
      `leaves ${owner} with ${pair.length} of 2 tokens.`,
      'Give its sequence token, then its restart token, on a line each.',
    );
  if (pair.every(({ value }) => value.toUpperCase() === CURRENT)) return 'current';
  const [sequence, restart] = pair.map(({ value, line }) => {
    const digits = parseHex(value);
    if (digits === undefined)
      throw refusal(line, 'holds no token.', `Give both tokens as pairs of hex digits, or both as ${CURRENT}.`);
    return digits;
  }) as [string, string];
  return /^0+$/.test(sequence) ? 'oldest' : { sequence, restart };
}

function refusal(line: number, message: string, fix: string): TailraceError {
  return new TailraceError('bad-config', `Line ${line} of the token file ${message}`, fix);
}

export function formatTokenFile(
  comment: string,
  explicit: Map<string, RestartTokens>,
  special?: RestartTokens,
): string {
  const pairs = [...explicit].map(([table, { sequence, restart }]) => `${table}=${sequence}\n${table}=${restart}\n`);
  return `<!-- ${comment} -->\n${pairs.join('')}${special ? `RESTART1=${special.sequence}\nRESTART2=${special.restart}\n` : ''}`;
}
