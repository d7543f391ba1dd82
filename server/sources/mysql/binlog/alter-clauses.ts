import type { Notice } from '@/server/changes/notice';
import type { TableName } from '@/server/changes/table';
import type { SqlTokens } from './sql-tokens';
import type { Effect } from './statements';

export type Alterations = Omit<Notice, 'position'>;

const NOT_COLUMNS = ['INDEX', 'KEY', 'PRIMARY', 'UNIQUE', 'FULLTEXT', 'SPATIAL', 'CONSTRAINT', 'FOREIGN', 'CHECK'];

/** Reads the start of one clause of an ALTER TABLE into `own`. Returns what it does besides altering the table. */
export function readClause(tokens: SqlTokens, table: TableName, own: Alterations): Effect[] {
  const name = () => tokens.advance()?.name ?? '';
  const column = () => (tokens.take('COLUMN'), tokens.takeCondition(), name());
  const rename = (from: string, to: string) => from !== to && own.columns.push([from, to]);
  const filled = (what: string) => own.unlogged.push({ kind: 'filled', what });
  const removed = (what: string) => own.unlogged.push({ kind: 'removed', what });

  if (tokens.take('RENAME')) {
    if (tokens.take('INDEX', 'KEY')) return [];
    if (tokens.word !== 'COLUMN')
      return (tokens.take('TO', 'AS', '='), [{ kind: 'rename', table, to: tokens.table() }]);
    rename(column(), (tokens.take('TO'), name()));
  } else if (tokens.word === 'CHANGE' || tokens.word === 'MODIFY') {
    const [renames, changed] = [tokens.advance()!.word === 'CHANGE', column()];
    if (renames) rename(changed, name());
    if (holds(tokens, COMPUTES)) filled(`Computed the values of ${changed} anew`);
  } else if (tokens.take('ADD')) {
    if (!tokens.take(...NOT_COLUMNS, 'PARTITION') && holds(tokens, FILLS))
      filled('Gave a new column values in old rows');
  } else if (tokens.take('TRUNCATE')) {
    tokens.take('PARTITION');
    if (tokens.take('ALL')) return [{ kind: 'truncate', table }];
    removed('Emptied a partition');
  } else if (tokens.take('DROP')) {
    if (tokens.take('PARTITION')) removed('Dropped a partition');
    else if (!tokens.take(...NOT_COLUMNS)) own.columns.push([column(), null]);
  } else if (tokens.take('DISCARD', 'IMPORT')) {
    removed('Replaced its tablespace');
  } else if (tokens.take('EXCHANGE', 'CONVERT') && !tokens.take('TO')) {
    const joins = tokens.word === 'TABLE';
    if (!tokens.seek('TABLE') || !tokens.advance()) return [];
    const exchanged = { kind: 'removed', what: 'Exchanged rows with another table' } as const;
    own.unlogged.push(joins ? { kind: 'filled', what: 'Took a table in as a partition' } : exchanged);
    return [{ kind: 'alter', table: tokens.table(), columns: [], unlogged: [exchanged] }];
  }
  return [];
}

type Test = (word: string, next: string | undefined) => boolean;

const COMPUTES: Test = (word) => word === 'AS';
/** The rows that exist get something other than NULL. */
const FILLS: Test = (word, next) =>
  word === 'DEFAULT'
    ? next !== 'NULL'
    : word === 'NOT'
      ? next === 'NULL'
      : /^(AS|AUTO_INCREMENT|SERIAL|PRIMARY)$/.test(word);

/** Whether any word of the clause passes. Reads to the clause's end. */
function holds(tokens: SqlTokens, test: Test): boolean {
  let found = false;
  for (let depth = 0; tokens.current && (depth > 0 || tokens.word !== ',');) {
    const { word } = tokens.advance()!;
    depth += Number(word === '(') - Number(word === ')');
    found ||= test(word, tokens.word);
  }
  return found;
}
