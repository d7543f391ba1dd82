import type { TableName } from '@/server/changes/table';
import type { SqlTokens } from './sql-tokens';

/** What a statement does to a table. `write` changes rows that are not logged. */
export type Effect =
  | { kind: 'truncate' | 'drop' | 'create' | 'create-if-missing' | 'alter' | 'write'; table: TableName }
  /** DDL that removes, adds or fills rows without logging them. */
  | { kind: 'move-rows' | 'fill-column'; table: TableName }
  | { kind: 'rename'; table: TableName; to: TableName }
  | { kind: 'drop-database'; schema: string }
  | { kind: 'write-anywhere' };

export type Statement =
  | { kind: 'begin' | 'commit' | 'rollback' }
  | { kind: 'savepoint' | 'rollback-to'; name: string }
  | { kind: 'commit-prepared' | 'rollback-prepared'; xid: string }
  | { kind: 'other'; effects: Effect[] };

/** The result never holds the statement's text, which may have a password hash in it. */
export function parseStatement(tokens: SqlTokens): Statement {
  // MariaDB's SET STATEMENT name = value FOR ...
  if (tokens.take('SET') && !(tokens.take('STATEMENT') && tokens.seek('FOR') && tokens.advance())) return other([]);
  const savepoint = () => tokens.current?.name?.toLowerCase() ?? '';
  if (tokens.take('BEGIN')) return { kind: 'begin' };
  if (tokens.take('COMMIT')) return { kind: 'commit' };
  if (tokens.take('SAVEPOINT')) return { kind: 'savepoint', name: savepoint() };
  if (tokens.take('ROLLBACK'))
    return tokens.take('TO') ? { kind: 'rollback-to', name: savepoint() } : { kind: 'rollback' };
  if (!tokens.take('XA')) return other(effectsOf(tokens));
  if (tokens.take('START')) return { kind: 'begin' };
  const xid = /X'\w*',X'\w*',-?\d+/.exec(tokens.sql)?.[0].toLowerCase() ?? '';
  if (tokens.take('COMMIT')) return { kind: 'commit-prepared', xid };
  return tokens.take('ROLLBACK') ? { kind: 'rollback-prepared', xid } : other([]);
}

const other = (effects: Effect[]): Statement => ({ kind: 'other', effects });
const write = (table: TableName): Effect => ({ kind: 'write', table });

function effectsOf(tokens: SqlTokens): Effect[] {
  if (tokens.take('WITH')) tokens.seek('UPDATE', 'DELETE', 'SELECT');
  switch (tokens.advance()?.word) {
    case 'INSERT':
    case 'REPLACE':
      tokens.skip('LOW_PRIORITY', 'DELAYED', 'HIGH_PRIORITY', 'IGNORE', 'INTO');
      return [write(tokens.table())];
    case 'LOAD':
      return tokens.seek('TABLE') && tokens.advance() ? [write(tokens.table())] : [];
    case 'UPDATE':
      return namesBefore(tokens, 'SET').map(write);
    case 'DELETE':
      return namesBefore(tokens, 'WHERE').map(write);
    // These are logged only if they call a function that writes.
    case 'SELECT':
    case 'DO':
    case 'CALL':
      return [{ kind: 'write-anywhere' }];
    case 'TRUNCATE':
      tokens.take('TABLE');
      return [{ kind: 'truncate', table: tokens.table() }];
    case 'CREATE':
      return readCreate(tokens);
    case 'DROP':
      return readDrop(tokens);
    case 'RENAME':
      return tokens.take('TABLE', 'TABLES') ? readRenames(tokens) : [];
    case 'ALTER':
      return readAlter(tokens);
    default:
      return [];
  }
}

/** Everything before `end` that could be a table. */
function namesBefore(tokens: SqlTokens, end: string): TableName[] {
  const names: TableName[] = [];
  for (let depth = 0; tokens.current && (depth > 0 || tokens.word !== end);) {
    depth += Number(tokens.word === '(') - Number(tokens.word === ')');
    if (tokens.current.name === undefined) tokens.advance();
    else names.push(tokens.table());
  }
  return names;
}

/** IF EXISTS or IF NOT EXISTS. */
function takeCondition(tokens: SqlTokens): boolean {
  const conditional = tokens.take('IF');
  if (conditional) tokens.skip('NOT', 'EXISTS');
  return conditional;
}

function readCreate(tokens: SqlTokens): Effect[] {
  const replaces = tokens.take('OR') && tokens.take('REPLACE');
  if (replaces && tokens.take('DATABASE', 'SCHEMA')) return [{ kind: 'drop-database', schema: tokens.table().name }];
  if (!tokens.take('TABLE')) return [];
  const kind = takeCondition(tokens) ? 'create-if-missing' : 'create';
  const table = tokens.table();
  // In row format the server leaves the SELECT out, and logs its rows.
  while (tokens.current) if (tokens.advance()?.word === 'SELECT') return [write(table)];
  return [{ kind, table }];
}

function readDrop(tokens: SqlTokens): Effect[] {
  const isDatabase = tokens.take('DATABASE', 'SCHEMA');
  if (!isDatabase && !tokens.take('TABLE', 'TABLES')) return [];
  takeCondition(tokens);
  if (isDatabase) return [{ kind: 'drop-database', schema: tokens.table().name }];
  const effects: Effect[] = [];
  do effects.push({ kind: 'drop', table: tokens.table() });
  while (tokens.take(','));
  return effects;
}

function readRenames(tokens: SqlTokens): Effect[] {
  const effects: Effect[] = [];
  takeCondition(tokens);
  do {
    const table = tokens.table();
    tokens.seek('TO');
    tokens.advance();
    effects.push({ kind: 'rename', table, to: tokens.table() });
  } while (tokens.take(','));
  return effects;
}

const NOT_COLUMNS = [
  'INDEX',
  'KEY',
  'PRIMARY',
  'UNIQUE',
  'FULLTEXT',
  'SPATIAL',
  'CONSTRAINT',
  'FOREIGN',
  'CHECK',
  'PARTITION',
];

function readAlter(tokens: SqlTokens): Effect[] {
  tokens.take('ONLINE');
  // IGNORE deletes the rows that a new unique key would refuse.
  const ignores = tokens.take('IGNORE');
  if (!tokens.take('TABLE')) return [];
  takeCondition(tokens);
  const table = tokens.table();
  if (tokens.take('WAIT')) tokens.advance();
  tokens.take('NOWAIT');
  const effects: Effect[] = [{ kind: ignores ? 'move-rows' : 'alter', table }];
  do effects.push(...readAlteration(tokens, table));
  while (tokens.seek(',') && tokens.advance());
  return effects;
}

function readAlteration(tokens: SqlTokens, table: TableName): Effect[] {
  const moved = (name: TableName): Effect => ({ kind: 'move-rows', table: name });
  if (tokens.take('RENAME')) {
    if (tokens.take('COLUMN', 'INDEX', 'KEY')) return [];
    tokens.take('TO', 'AS', '=');
    return [{ kind: 'rename', table, to: tokens.table() }];
  }
  if (tokens.take('ADD'))
    return !tokens.take(...NOT_COLUMNS) && fillsColumn(tokens) ? [{ kind: 'fill-column', table }] : [];
  if (tokens.take('TRUNCATE')) {
    tokens.take('PARTITION');
    return [tokens.take('ALL') ? { kind: 'truncate', table } : moved(table)];
  }
  if (tokens.take('DROP', 'DISCARD', 'IMPORT')) return tokens.take('PARTITION', 'TABLESPACE') ? [moved(table)] : [];
  if (!tokens.take('EXCHANGE', 'CONVERT') || tokens.take('TO') || !tokens.seek('TABLE')) return [];
  tokens.advance();
  return [moved(table), moved(tokens.table())];
}

/** Whether the rows that exist get something other than NULL in an added column. Reads to the clause's end. */
function fillsColumn(tokens: SqlTokens): boolean {
  let fills = false;
  for (let depth = 0; tokens.current && (depth > 0 || tokens.word !== ',');) {
    const { word } = tokens.advance()!;
    depth += Number(word === '(') - Number(word === ')');
    if (word === 'DEFAULT') fills ||= tokens.word !== 'NULL';
    else if (word === 'NOT') fills ||= tokens.word === 'NULL';
    else fills ||= ['AS', 'AUTO_INCREMENT', 'SERIAL', 'PRIMARY'].includes(word);
  }
  return fills;
}
