import { qualifiedName, type TableName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';

/** A name's parts. Each is split at its `*` wildcards, so a part with one piece is exact. */
type Parts = [table: string[]] | [schema: string[], table: string[]];

const PART = String.raw`\s*("(?:[^"]|"")+"|[^."\s](?:[^."]*[^."\s])?)\s*`;
const TABLE_NAME = new RegExp(`^${PART}(?:\\.${PART})?$`);
export const MAX_PATTERN_LENGTH = 600;

export function parseTablePattern(text: string): Parts | undefined {
  const parts = text.length <= MAX_PATTERN_LENGTH ? TABLE_NAME.exec(text)?.slice(1) : undefined;
  return parts
    ?.filter((part) => part !== undefined)
    .map((part) => (part.startsWith('"') ? [part.slice(1, -1).replaceAll('""', '"')] : part.split('*'))) as Parts;
}

export function isPattern(text: string): boolean {
  return parseTablePattern(text)!.some((pieces) => pieces.length > 1);
}

const fold = (text: string) => text.normalize().toLowerCase();
const asTyped = (text: string) => text;

function matchesPieces(pieces: string[], text: string): boolean {
  const [first, last] = [pieces[0]!, pieces.at(-1)!];
  if (pieces.length === 1) return text === first;
  let at = first.length;
  for (const piece of pieces.slice(1, -1)) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

/** Finds tables by the names and patterns that users type. Letter case counts only where it tells tables apart. */
export class TableIndex<Table extends TableName & { byPattern?: boolean }> {
  readonly #byFoldedName = new Map<string, Table[]>();

  constructor(readonly tables: Table[]) {
    for (const table of tables) {
      const key = fold(table.name);
      (this.#byFoldedName.get(key) ?? this.#byFoldedName.set(key, []).get(key)!).push(table);
    }
  }

  find(text: string): Table[] {
    const parts = parseTablePattern(text);
    if (!parts) return [];
    const pattern = isPattern(text);
    const candidates = pattern
      ? this.tables.filter(({ byPattern = true }) => byPattern)
      : (this.#byFoldedName.get(fold(parts.at(-1)![0]!)) ?? []);
    const matching = (spell: typeof fold) => {
      const [tablePieces, schemaPieces] = parts.map((pieces) => pieces.map(spell)).reverse();
      return candidates.filter(
        ({ schema, name }) =>
          matchesPieces(tablePieces!, spell(name)) && (!schemaPieces || matchesPieces(schemaPieces, spell(schema))),
      );
    };
    const exact = matching(asTyped);
    const found = exact.length > 0 ? exact : matching(fold);
    if (pattern || found.length <= 1) return found;
    throw new TailraceError(
      'bad-config',
      `${text} could mean ${found.map(qualifiedName).join(' or ')}.`,
      'Write it as one of those.',
    );
  }

  /** One spelling for all the ways to type a table's name. A pattern or an unknown name stays as it is. */
  spell(text: string): string {
    const [table] = parseTablePattern(text) && !isPattern(text) ? this.find(text) : [];
    return table ? qualifiedName(table) : text;
  }

  /** Each chosen table with the entry that chose it. A table's own name beats a pattern, and a pattern the later ones. */
  select<Entry extends { name: string }>(
    entries: Entry[],
    exclude: string[] = [],
  ): { chosen: Map<Table, Entry>; unmatched: Entry[] } {
    const excluded = new Set(exclude.flatMap((text) => this.find(text)));
    const chosen = new Map<Table, Entry>();
    const unmatched: Entry[] = [];
    for (const entry of entries) {
      const found = this.find(entry.name);
      if (found.length === 0) unmatched.push(entry);
      for (const table of found.filter((candidate) => !excluded.has(candidate))) {
        const earlier = chosen.get(table);
        if (earlier && isPattern(entry.name)) continue;
        if (earlier && !isPattern(earlier.name) && settingsOf(earlier) !== settingsOf(entry)) {
          throw new TailraceError(
            'bad-config',
            `${qualifiedName(table)} is listed twice, with different settings.`,
            'List it once.',
          );
        }
        chosen.set(table, entry);
      }
    }
    return { chosen, unmatched };
  }
}

const settingsOf = (entry: { name: string }) => JSON.stringify({ ...entry, name: undefined });

/** The column that a user means by `typed`, if there is exactly one. */
export function findColumn<Column extends { name: string }>(columns: Column[], typed: string): Column | undefined {
  const alike = columns.filter(({ name }) => fold(name) === fold(typed));
  return alike.length === 1 ? alike[0] : alike.find(({ name }) => name === typed);
}
