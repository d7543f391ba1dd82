/** What a DDL statement on a captured table means for capture. */
export type DdlEffect =
  | { kind: 'none' | 'truncate' }
  /** It leaves the columns alone, but the primary key may be another, or gone. */
  | { kind: 'constraint' }
  | { kind: 'add' | 'drop'; columns: string[] }
  | { kind: 'modify'; retypes: boolean }
  /** Rows or values change with no redo that we could follow. `what` completes a sentence about the table. */
  | { kind: 'break'; what: string };

const TOKEN = /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|[\p{L}\p{N}_$#]+|\S/gu;
const NOT_A_COLUMN =
  /^(CONSTRAINTS?|PRIMARY|UNIQUE|FOREIGN|CHECK|SUPPLEMENTAL|(SUB)?PARTITIONS?|OVERFLOW|LOB|DEFAULT)$/;
const NOT_A_TYPE = /^(NOT|NULL|DEFAULT|CONSTRAINT|PRIMARY|UNIQUE|CHECK|REFERENCES|VISIBLE|INVISIBLE|GENERATED)$/;

const broken = (what: string): DdlEffect => ({ kind: 'break', what });

export function effectOf(sql: string): DdlEffect {
  const tokens = (sql.match(TOKEN) ?? [])
    .filter((token) => !/^(--|\/\*|;)/.test(token))
    .map((token) => (/^["']/.test(token) ? token : token.toUpperCase()));
  const [verb, object] = tokens;
  if (verb === 'TRUNCATE') return { kind: 'truncate' };
  if (verb === 'RENAME') return broken('was renamed');
  if (verb === 'FLASHBACK') return broken('was flashed back');
  if (verb === 'DROP' && object === 'TABLE') return broken('was dropped');
  if (verb !== 'ALTER' || object !== 'TABLE') return { kind: 'none' };
  const name = tokens[2] === 'IF' ? 4 : 2;
  return effectOfAlter(tokens.slice(tokens[name + 1] === '.' ? name + 3 : name + 1));
}

function effectOfAlter(tokens: string[]): DdlEffect {
  const text = tokens.filter((token) => !token.startsWith("'")).join(' ');
  if (/^(DROP|TRUNCATE|EXCHANGE) (SUB)?PARTITIONS?\b/.test(text) || /\bINCLUDING ROWS\b/.test(text)) {
    return broken('had a partition dropped, truncated or exchanged, which moves rows without logging them');
  }
  if (text.startsWith('RENAME TO ')) return broken('was renamed');
  if (text.startsWith('RENAME COLUMN ')) return broken('had a column renamed, which cannot be told from a new one');
  const found = { ADD: [] as string[][], MODIFY: [] as string[][], DROP: [] as string[][] };
  for (const [keyword, ...rest] of splitClauses(tokens)) {
    const isDrop = keyword === 'UNUSED' || (keyword === 'DROP' && /^(\(|COLUMN|UNUSED|COLUMNS)$/.test(rest[0] ?? ''));
    if (isDrop) found.DROP.push(...listItems(rest[0] === 'COLUMN' ? rest.slice(1) : rest));
    else if (keyword === 'ADD' || keyword === 'MODIFY') found[keyword].push(...listItems(rest));
  }
  const [added, modified, dropped] = [found.ADD, found.MODIFY, found.DROP].map((items) =>
    items.filter(([first]) => first !== undefined && !NOT_A_COLUMN.test(first)),
  ) as [string[][], string[][], string[][]];
  const filled = (item: string[]) =>
    item.includes('IDENTITY') || item.some((token, at) => token === 'DEFAULT' && item[at + 1] !== 'NULL');
  if (added.some(filled)) return broken('gained a column with a default, which its rows took without being logged');
  const names = (items: string[][]) => items.map(([name]) => name!.replaceAll('"', ''));
  if (dropped.length > 0) return { kind: 'drop', columns: names(dropped) };
  if (modified.length > 0) {
    return { kind: 'modify', retypes: added.length > 0 || modified.some(([, type = '']) => !NOT_A_TYPE.test(type)) };
  }
  if (added.length > 0) return { kind: 'add', columns: names(added) };
  return { kind: /\b(PRIMARY|CONSTRAINTS?)\b/.test(text) ? 'constraint' : 'none' };
}

/** Cuts before each keyword that starts a clause outside parentheses. */
function splitClauses(tokens: string[]): string[][] {
  const clauses: string[][] = [[]];
  let depth = 0;
  tokens.forEach((token, at) => {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    const starts = /^(ADD|MODIFY|DROP)$/.test(token) || (token === 'UNUSED' && tokens[at - 1] === 'SET');
    if (depth === 0 && starts) clauses.push([]);
    clauses.at(-1)!.push(token);
  });
  return clauses;
}

/** The items of a list in parentheses, or else the tokens as one item. */
function listItems(tokens: string[]): string[][] {
  if (tokens[0] !== '(') return [tokens];
  const items: string[][] = [[]];
  let depth = 1;
  for (const token of tokens.slice(1)) {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    if (depth === 0) break;
    if (depth === 1 && token === ',') items.push([]);
    else items.at(-1)!.push(token);
  }
  return items;
}
