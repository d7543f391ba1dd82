import { cellOffsets, locateCells } from '@/server/changes/row';
import { OWN_TABLE_PREFIX, type TableName, type TableShape } from '@/server/changes/table';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import type { RowEdit } from '@/server/targets/sql/dialect';
import type { Field } from './fields';
import { digest, sameValue, stagedType, typed } from './matching';
import { literals, RowText } from './row-text';
import type { StrictSession } from './statements';

export interface EditedTable extends TableName {
  shape: TableShape;
  fields: Field[];
  /** The columns that find a row: the key, or all that are stored. */
  matched: number[];
  /** The target enforces the shape's key. */
  uniqueKey: boolean;
  /** An index starts with one of the matched columns. */
  indexed: boolean;
  localInfile: boolean;
}

export type Write = (strict: StrictSession) => Promise<number>;

/** The same edit, to this many identical rows. `alone` if no other edit is to rows like these. */
interface Group {
  edit: RowEdit;
  count: number;
  alone: boolean;
}

/** Up to this many edits, a statement for each is faster than a staging table. */
const FEW_EDITS = 6;
/** And up to this many values, one statement that spells them all out. The server's work on it grows as their square. */
const FEW_VALUES = 400;
const LARGE_STATEMENT_LENGTH = 1 << 20;
const WIDE_COLUMNS = 30;

/** Updates, which `set` some columns, or else deletes. */
export function encodeEdits(table: EditedTable, edits: RowEdit[], set: number[] | undefined): Write {
  const keyless = table.shape.key.length === 0;
  const groups = keyless ? groupIdentical(table, edits) : edits.map((edit) => ({ edit, count: 1, alone: true }));
  const values = edits.length * table.matched.length * (1 + (set?.length ?? 0));
  if (!keyless && table.uniqueKey && !edits[0]!.movesKey && edits.length > 1 && values <= FEW_VALUES) {
    const sql = combinedSql(table, edits, set);
    return sql.length < LARGE_STATEMENT_LENGTH ? (strict) => strict.write(sql) : encodeStaged(table, groups, set);
  }
  // One key change could put a row where the next looks for its own.
  if (groups.length === 1 || (groups.length <= FEW_EDITS && (keyless || !edits[0]!.movesKey))) {
    const statements = groups.map((group) => directSql(table, group, set));
    if (statements.every((sql) => sql.length < LARGE_STATEMENT_LENGTH))
      return (strict) => runDirect(strict, groups, statements);
  }
  return encodeStaged(table, groups, set);
}

function directSql(table: EditedTable, { edit, count }: Group, set: number[] | undefined): string {
  const values = newValues(table, edit, set);
  const limit = table.shape.key.length === 0 ? `LIMIT ${count}` : '';
  return editSql(table, set, (at) => values[at]!, `${findsRow(table, edit)} ${limit}`);
}

/** For edits that each find one row by a key, which stays as it is. */
function combinedSql(table: EditedTable, edits: RowEdit[], set: number[] | undefined): string {
  const rows = edits.map((edit) => ({ found: findsRow(table, edit), values: newValues(table, edit, set) }));
  const value = (at: number) =>
    `CASE ${rows.map(({ found, values }) => `WHEN ${found} THEN ${values[at]}`).join(' ')} END`;
  return editSql(table, set, value, rows.map(({ found }) => found).join(' OR '));
}

function editSql(table: EditedTable, set: number[] | undefined, value: (at: number) => string, where: string): string {
  if (!set) return `DELETE FROM ${quoteTable(table)} WHERE ${where}`;
  const name = (column: number) => quoteName(table.fields[column]!.target.name);
  return `UPDATE ${quoteTable(table)} SET ${assignments(table, set, name, value)} WHERE ${where}`;
}

function findsRow({ shape, fields, matched }: EditedTable, { oldBytes, oldRow }: RowEdit): string {
  const conditions = literals(shape, fields, oldBytes, oldRow, matched).map((literal, at) => {
    const { target } = fields[matched[at]!]!;
    return sameValue(target, quoteName(target.name), typed(target, literal));
  });
  return `(${conditions.join(' AND ')})`;
}

function newValues({ shape, fields }: EditedTable, { newBytes, newRow }: RowEdit, set: number[] = []): string[] {
  return literals(shape, fields, newBytes, newRow, set);
}

/** With nothing to set, the statement still has to count its rows. */
function assignments(
  { fields }: EditedTable,
  set: number[],
  stored: (column: number) => string,
  value: (at: number) => string,
): string {
  if (set.length > 0) return set.map((column, at) => `${stored(column)} = ${value(at)}`).join(', ');
  const any = stored(fields.findIndex(({ target }) => !target.generated));
  return `${any} = ${any}`;
}

async function runDirect(strict: StrictSession, groups: Group[], statements: string[]): Promise<number> {
  let total = 0;
  for (const [at, sql] of statements.entries()) {
    const rows = await strict.write(sql);
    if (rows > groups[at]!.count && groups.length > 1) return -1;
    total += rows;
  }
  return total;
}

/**
 * Fills a temporary table with the edits and joins it to the target. Where no unique key vouches for one row each,
 * the edits that would touch another number of rows are found first: a join cannot pick one of two identical rows.
 */
function encodeStaged(table: EditedTable, groups: Group[], set: number[] | undefined): Write {
  const { shape, fields, matched, uniqueKey, localInfile } = table;
  const text = new RowText(shape, fields, localInfile);
  groups.forEach(({ edit, count, alone }, ordinal) => {
    if (!alone) return;
    text.addNumber(ordinal);
    if (!uniqueKey) text.addNumber(count);
    text.addCells(edit.oldBytes, edit.oldRow, matched);
    if (set) text.addCells(edit.newBytes, edit.newRow, set);
    text.endRow();
  });
  const chunks = text.finish();

  const [target, stage] = [quoteTable(table), quoteTable({ schema: table.schema, name: `${OWN_TABLE_PREFIX}edits` })];
  const wide = matched.length + (set?.length ?? 0) > WIDE_COLUMNS;
  const staged = (prefix: 'o' | 'n') => (column: number) => {
    const field = fields[column]!;
    return { name: `${prefix}${column}`, field, type: stagedType(field.target, { matched: prefix === 'o', wide }) };
  };
  const values = [...matched.map(staged('o')), ...(set ?? []).map(staged('n'))];
  const filled = [{ name: 'ordinal' }, ...(uniqueKey ? [] : [{ name: 'wanted' }]), ...values];
  const definitions = [
    'ordinal int PRIMARY KEY',
    ...(uniqueKey ? [] : ['wanted int, digest int unsigned, KEY (digest)']),
    ...values.map(({ name, type }) => `${name} ${type} NULL`),
  ];

  const stored = (column: number) => `${target}.${quoteName(fields[column]!.target.name)}`;
  const conditions = matched.map((column) => sameValue(fields[column]!.target, stored(column), `s.o${column}`));
  if (!uniqueKey) conditions.push(`s.digest = ${digest(matched.map(stored))}`);
  const tables = uniqueKey
    ? `${stage} s STRAIGHT_JOIN ${target}`
    : `${target} ${table.indexed ? '' : 'STRAIGHT_'}JOIN ${stage} s`;
  const join = `${tables} ON ${conditions.join(' AND ')}`;
  const joinSql = set
    ? `UPDATE ${join} SET ${assignments(table, set, stored, (at) => `s.n${set[at]}`)}`
    : `DELETE ${target} FROM ${join}`;

  return async (strict) => {
    const { session } = strict;
    // Unlike other DDL, neither of these commits.
    await session.execute(`DROP TEMPORARY TABLE IF EXISTS ${stage}`);
    await session.execute(`CREATE TEMPORARY TABLE ${stage} (${definitions.join(', ')}) ENGINE = InnoDB`);
    await strict.fill(stage, filled, chunks, localInfile);
    if (uniqueKey) return strict.write(joinSql);

    await strict.write(`UPDATE ${stage} SET digest = ${digest(matched.map((column) => `o${column}`))}`);
    const uneven = await session.query<{ ordinal: number; found: number }>(
      `SELECT s.ordinal, COUNT(*) AS found FROM ${join} GROUP BY s.ordinal HAVING COUNT(*) <> MIN(s.wanted)`,
    );
    if (uneven.length > 0) {
      if (shape.key.length > 0) return groups.length === 1 ? uneven[0]!.found : -1;
      await strict.write(`DELETE FROM ${stage} WHERE ordinal IN (${uneven.map(({ ordinal }) => ordinal).join(',')})`);
    }
    const joined = await strict.write(joinSql);
    const rest = [...uneven.map(({ ordinal }) => groups[ordinal]!), ...groups.filter(({ alone }) => !alone)];
    const direct = await runDirect(
      strict,
      rest,
      rest.map((group) => directSql(table, group, set)),
    );
    return direct < 0 ? direct : joined + direct;
  };
}

function groupIdentical({ fields }: EditedTable, edits: RowEdit[]): Group[] {
  const cells = cellOffsets(fields.length);
  const image = (bytes: Buffer, row: number) =>
    row < 0 ? '' : bytes.toString('latin1', row, locateCells(bytes, row, cells));
  const byOldRow = new Map<string, Map<string, Group>>();
  for (const edit of edits) {
    const [before, after] = [image(edit.oldBytes, edit.oldRow), image(edit.newBytes, edit.newRow)];
    const byNewRow = byOldRow.get(before) ?? new Map<string, Group>();
    const group = byNewRow.get(after) ?? { edit, count: 0, alone: true };
    group.count++;
    byOldRow.set(before, byNewRow.set(after, group));
  }
  return [...byOldRow.values()].flatMap((byNewRow) =>
    [...byNewRow.values()].map((group) => ({ ...group, alone: byNewRow.size === 1 })),
  );
}
