import { describe, expect, test } from 'vitest';
import { TestCapture } from '../contract-adapter';
import { hasSamples, listSamples, parseExactly, readSample } from '../models/samples';
import { oracleSite } from '../models/sites';
import { codecFor, parserFor } from './parser';

/** The types of the recording's tables T0 to T20, and the value that each was given. */
const RECORDED = [
  ['CHAR', 'abc       '],
  ['NCHAR', 'nchár     '],
  ['VARCHAR2', "plain 'quoted' text"],
  ['NVARCHAR2', 'ünïcode ☃ text'],
  ['NUMBER', '1234567890.123456789'],
  ['NUMBER(10,2)', '-42.50'],
  ['FLOAT', '3.14159'],
  ['BINARY_FLOAT', '1.5e+10'],
  ['BINARY_DOUBLE', '0'],
  ['DATE', '2026-02-28 13:45:59'],
  ['TIMESTAMP(6)', '2026-03-29 01:30:00.123456'],
  ['TIMESTAMP(9)', '2026-03-29 01:30:00.123456789'],
  ['TIMESTAMP WITH TIME ZONE', '2026-03-28 20:00:00.5+00'],
  ['TIMESTAMP WITH LOCAL TIME ZONE', '2026-10-25 02:30:00.25+00'],
  ['INTERVAL YEAR TO MONTH', '12 years 3 mons'],
  ['INTERVAL DAY TO SECOND', '5 days 04:03:02.123456'],
  ['RAW', '\\xdeadbeef00ff'],
  ['CLOB', 'short clob'],
  ['NCLOB', 'short nclob'],
  ['BLOB', '\\xcafebabe'],
];

const readLines = (path: string) => readSample(`oracle/${path}`).split('\n').filter(Boolean);
const readJson = (path: string) =>
  readLines(path)
    .filter((line) => /^\{"(?!bindingState)/.test(line))
    .map(parseExactly);

/** The recordings have no catalogue, so a column's type is told from its name and values. */
function typeOf(name: string, values: string[]): string {
  if (/LOB$/.test(name)) return name.slice(-4);
  if (/_RAW$/.test(name)) return 'RAW';
  if (/_(FLOAT|DOUBLE)$/.test(name)) return `BINARY_${name.slice(4)}`;
  if (/^\d\d-[A-Z]{3}-\d\d/.test(values[0])) return values[0].includes(' ') ? 'TIMESTAMP' : 'DATE';
  return values.length > 0 && values.every((value) => /^-?[\d.]+$/.test(value)) ? 'NUMBER' : 'VARCHAR2';
}

/** They were made with the default formats, and ours would have printed this. */
function inOurFormat(text: string): string {
  const [, day, month, year, hour = '12', rest = '.00.00', half = 'AM'] =
    /^(\d\d)-(\w+)-(\d\d)(?: (\d\d)(\S+) (\w\w))?$/.exec(text)!;
  const pad = (number: number) => String(number).padStart(2, '0');
  const date = `20${year}-${pad('JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC'.indexOf(month) / 3 + 1)}-${day}`;
  return ` ${date} ${pad((Number(hour) % 12) + (half === 'PM' ? 12 : 0))}${rest.replace('.', ':').replace('.', ':')}`;
}

function statementOf({ op, table, before = {}, after = {} }, types: Record<string, string>): string {
  const literal = ([name, value]: [string, string | null]) => {
    if (value === null || value.startsWith('EMPTY_')) return value ?? 'NULL';
    if (/RAW|BLOB/.test(types[name])) return `HEXTORAW('${value}')`;
    return /DATE|TIMESTAMP/.test(types[name])
      ? `TO_TIMESTAMP('${inOurFormat(value)}')`
      : `'${value.replaceAll("'", "''")}'`;
  };
  const [old, row] = [before, after].map((image) => Object.entries<string | null>(image));
  const where = old.map((cell) => `"${cell[0]}" ${cell[1] === null ? 'IS NULL' : `= ${literal(cell)}`}`).join(' and ');
  if (op === 'INSERT')
    return `insert into "APP"."${table}"(${row.map(([name]) => `"${name}"`)}) values (${row.map(literal)})`;
  if (op === 'DELETE') return `delete from "APP"."${table}" where ${where}`;
  return `update "APP"."${table}" set ${row.map((cell) => `"${cell[0]}" = ${literal(cell)}`).join(', ')} where ${where}`;
}

/** The other reader rounds floats and times, and prints bytes bare. */
function expectSame(ours: string | null | undefined, theirs: string | null, type: string): void {
  if (theirs === null || type === 'NUMBER') expect(ours).toBe(theirs);
  else if (/CLOB|CHAR/.test(type)) expect(ours).toBe(theirs.replace(/[\r\n]/g, ' '));
  else if (type === 'TIMESTAMP')
    expect(Math.abs(Date.parse(`${ours}Z`) / 1000 - Number(theirs))).toBeLessThanOrEqual(1);
  // LogMiner's default format leaves out a DATE's time.
  else if (type === 'DATE') expect(Date.parse(`${ours}Z`) / 86_400_000).toBe(Math.floor(Number(theirs) / 86_400));
  else if (type.startsWith('BINARY')) expect(Number(ours).toPrecision(5)).toBe(Number(theirs).toPrecision(5));
  else expect(ours).toBe(`\\x${theirs}`);
}

describe.skipIf(!hasSamples('oracle'))('recordings from real Oracle servers', () => {
  const statements = () => readLines('sql-redo-types.txt');

  test.each(RECORDED.map((entry, at) => [...entry, at]))('%s in SQL_REDO', (type, value, at) => {
    const parse = parserFor({ ID: 'NUMBER', VAL: type as string });
    const rows = statements()
      .filter((sql) => sql.includes(`"T${at}"`))
      .map((sql) => parse(sql).after!);
    expect(Object.fromEntries(rows)).toEqual({ 1: value, 2: null });
  });

  test('an insert, an update and a delete of all the types together', () => {
    const classic = RECORDED.slice(0, 17);
    const parse = parserFor({ ID: 'NUMBER', ...Object.fromEntries(classic.map(([type], at) => [`C${at}`, type])) });
    const [first, second, updated, deleted] = statements()
      .filter((sql) => sql.includes('CLASSIC_ALL'))
      .map(parse);
    const row = ['1', ...classic.map(([, value]) => value)];
    expect(first.after).toEqual(row);
    expect(updated).toMatchObject({ before: row, after: row.with(3, 'changed').with(5, '1') });
    expect(deleted.before).toEqual(second.after);
  });

  test('the rest of a row with XMLTYPE is read, and "Unsupported" is refused', () => {
    const parse = parserFor({ ID: 'NUMBER', VAL: 'XMLTYPE' });
    const inserts = statements().filter((sql) => /^insert.*"T20"/.test(sql));
    expect(inserts.map((sql) => parse(sql).after)).toEqual([['1'], ['2']]);
    expect(() => parse(statements().find((sql) => sql === 'Unsupported')!)).toThrow('not understood');
  });

  test("another connector's numbers and intervals keep their digits, by query and by redo", () => {
    for (const file of ['backfill', 'replication']) {
      const [row] = readJson(`estuary/TestAllTypes-${file}.txt`);
      for (const name of ['DEFAULTNUM', 'FLOAT_126', 'INTEG', 'NUM19'])
        expect(codecFor('NUMBER').fromText(row[name])).toBe(row[name]);
      expect(codecFor('INTERVAL DAY TO SECOND').fromText(row.INTERVAL_DAY)).toBe('1 day 02:03:04.567');
      expect(codecFor('INTERVAL YEAR TO MONTH').fromText(row.INTERVAL_YEAR)).toBe('1234 years 5 mons');
    }
  });

  const scenarios = listSamples('oracle/olr').flatMap((file) => /^(.*)\.logminer\.jsonl$/.exec(file)?.[1] ?? []);
  test.each(scenarios)("%s: LogMiner's rows give what an independent redo reader saw", async (scenario) => {
    const mined = readJson(`olr/${scenario}.logminer.jsonl`);
    const events = readJson(`olr/${scenario}.redo-reader.jsonl`).map(({ xid, payload }) => ({ xid, ...payload[0] }));
    const site = oracleSite();
    const types: Record<string, Record<string, string>> = {};
    for (const table of new Set<string>(mined.map((row) => row.table))) {
      const images = mined
        .filter((row) => row.table === table)
        .flatMap(({ before = {}, after = {} }) => [before, after]);
      const names = [...new Set(['ID', ...images.flatMap(Object.keys)])];
      types[table] = Object.fromEntries(
        names.map((name) => [
          name,
          typeOf(
            name,
            images.flatMap((image) => image[name] ?? []),
          ),
        ]),
      );
      site.createTable(
        table,
        names.map((name) => ({ name, type: types[table][name] })),
      );
    }
    const capture = await (
      await TestCapture.open(site)
    ).register(Object.keys(types).map((name) => ({ schema: 'APP', name })));

    // All the transactions overlap, and commit in the order that the other reader gives.
    const open = new Map<string, { changes: never[]; savepoint: number }>();
    for (const row of mined) {
      const bytes = Buffer.from(row.xid, 'hex');
      const xid = `${bytes.readUInt16LE(0)}.${bytes.readUInt16LE(2)}.${bytes.readUInt32LE(4)}`;
      if (!open.has(xid)) open.set(xid, { changes: [], savepoint: 0 });
      // The model's table has had its added column all along.
      if (scenario === 'ddl-add-column' && row.op === 'INSERT') row.after.EMAIL ??= null;
      const code = { INSERT: 1, DELETE: 2, UPDATE: 3 }[row.op as string]!;
      site.model.log(open.get(xid)!, {
        code,
        table: site.model.table(row.table),
        sql: statementOf(row, types[row.table]),
      });
    }
    const xids = events.filter(({ op, xid }) => op === 'commit' && open.has(xid)).map(({ xid }) => xid);
    for (const xid of xids) {
      site.model.commit(open.get(xid)!);
      site.model.scn++;
    }

    const { uows } = await capture.read();
    expect([uows.length, xids.length]).toEqual([open.size, open.size]);
    uows.forEach(({ changes }, at) => {
      const theirs = events.filter(({ xid, op }) => xid === xids[at] && op.length === 1);
      expect(changes.map(({ op }) => op[0].replace('i', 'c'))).toEqual(theirs.map(({ op }) => op));
      theirs.forEach((event, index) => {
        for (const side of ['before', 'after'] as const) {
          for (const [name, value] of Object.entries<string | null>(event[side] ?? {})) {
            // The recording left out the rows that wrote this one.
            if (value?.startsWith('Medium CLOB')) continue;
            // A table with LOBs has no whole old rows, so its changes keep only a key that is needed.
            if (side === 'before' && scenario === 'lob-operations' && (event.op === 'u' || name !== 'ID')) continue;
            expectSame(changes[index][side]![name], value, types[event.schema.table][name]);
          }
        }
      });
    });
  });
});
