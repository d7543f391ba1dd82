import type { TableName } from '@/server/changes/table';
import { type Alterations, readClause } from './alter-clauses';
import type { SqlTokens } from './sql-tokens';

/** What a statement does to a table. `write` changes rows that are not logged. */
export type Effect =
  | { kind: 'truncate' | 'drop' | 'create' | 'create-if-missing' | 'write'; table: TableName }
  | ({ kind: 'alter'; table: TableName } & Alterations)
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

function readCreate(tokens: SqlTokens): Effect[] {
  const replaces = tokens.take('OR') && tokens.take('REPLACE');
  if (replaces && tokens.take('DATABASE', 'SCHEMA')) return [{ kind: 'drop-database', schema: tokens.table().name }];
  if (!tokens.take('TABLE')) return [];
  const kind = tokens.takeCondition() ? 'create-if-missing' : 'create';
  const table = tokens.table();
  // In row format the server leaves the SELECT out, and logs its rows.
  while (tokens.current) if (tokens.advance()?.word === 'SELECT') return [write(table)];
  return [{ kind, table }];
}

function readDrop(tokens: SqlTokens): Effect[] {
  const isDatabase = tokens.take('DATABASE', 'SCHEMA');
  if (!isDatabase && !tokens.take('TABLE', 'TABLES')) return [];
  tokens.takeCondition();
  if (isDatabase) return [{ kind: 'drop-database', schema: tokens.table().name }];
  const effects: Effect[] = [];
  do effects.push({ kind: 'drop', table: tokens.table() });
  while (tokens.take(','));
  return effects;
}

function readRenames(tokens: SqlTokens): Effect[] {
  const effects: Effect[] = [];
  tokens.takeCondition();
  do {
    const table = tokens.table();
    tokens.seek('TO');
    tokens.advance();
    effects.push({ kind: 'rename', table, to: tokens.table() });
  } while (tokens.take(','));
  return effects;
}

function readAlter(tokens: SqlTokens): Effect[] {
  tokens.take('ONLINE');
  const ignores = tokens.take('IGNORE');
  if (!tokens.take('TABLE')) return [];
  tokens.takeCondition();
  const table = tokens.table();
  if (tokens.take('WAIT')) tokens.advance();
  tokens.take('NOWAIT');
  const own: Alterations = { columns: [], unlogged: [] };
  if (ignores) own.unlogged.push({ kind: 'removed', what: 'Dropped any rows that a new unique key refused' });
  const others: Effect[] = [];
  do others.push(...readClause(tokens, table, own));
  while (tokens.seek(',') && tokens.advance());
  return [{ kind: 'alter', table, ...own }, ...others];
}
