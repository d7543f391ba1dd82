/** A column's type, then SQL for values at its edges. */
export type Samples = Record<string, [type: string, ...values: string[]]>;

export const POSTGRES_USER_TYPES = `
  CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE TYPE pair AS (a integer, b text);
  CREATE DOMAIN short AS varchar(3) CHECK (VALUE <> 'bad')`;

/** Values that MySQL can hold too. */
export const POSTGRES_SAMPLES: Samples = {
  flag: ['boolean', 'true', 'false'],
  small: ['smallint', '-32768', '32767'],
  medium: ['integer', '-2147483648', '0'],
  big: ['bigint', '-9223372036854775808', '9223372036854775807', '9007199254740993'],
  price: ['numeric(12,2)', '-9999999999.99', '0.10'],
  any_number: ['numeric', '12345678901234567890.123456789012345678901234567890', '1.50', '0'],
  hundreds: ['numeric(3,-2)', '12300'],
  single: ['real', "'3.4028235e38'", "'1.1'", "'1e-45'", "'7.038531e-26'", "'16777216'"],
  double: ['double precision', "'1.7976931348623157e308'", "'5e-324'", "'0.30000000000000004'", "'-0'"],
  note: ['text', "''", "E'tab\\t line\\r\\n slash\\\\ \\\\N \\x1a'", `'é漢😀 ''quoted'' "too" ?'`, "'NULL'", "'ends '"],
  limited: ['varchar(5)', "'😀😀😀😀😀'", "'a  '"],
  padded: ['char(4)', "'ab'", "''"],
  bytes: ['bytea', "'\\x00ff5c0a09'", "''"],
  bits: ['bit(10)', "B'0000000101'", "B'1111111111'"],
  some_bits: ['bit varying', "B'001'", "B''"],
  day: ['date', "'0001-01-01'", "'9999-12-31'", "'2024-02-29'"],
  clock: ['time', "'24:00:00'", "'00:00:00.000001'"],
  zoned_clock: ['timetz', "'13:05:00.25+05:30'"],
  moment: ['timestamp', "'9999-12-31 23:59:59.999999'", "'1582-10-10 00:00:00'"],
  instant: ['timestamptz(3)', "'2024-03-10 02:30:00.125-08'", "'1900-01-01 00:00:00+00'"],
  span: ['interval', "'1 year 2 mons -3 days 04:05:06.7'", "'0'"],
  raw_json: ['json', `'{"b": 1,  "a": 1.10, "b": 2}'`, "'null'"],
  document: ['jsonb', `'{"n": 123456789012345678901234567890.5, "s": "a\\"b"}'`],
  uid: ['uuid', "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"],
  numbers: ['integer[]', "'[0:1]={7,8}'", "'{{1,NULL},{3,4}}'", "'{}'"],
  words: ['varchar(3)[]', `'{"a,b","","\\"",NULL}'`],
  spans: ['interval[]', `'{"1 day"}'`],
  documents: ['jsonb[]', `'{"{}"}'`],
  boxes: ['box[]', "'{(1,1),(0,0);(2,2),(1,1)}'"],
  place: ['point', "'(1.5,2)'"],
  address: ['inet', "'10.0.0.1/8'"],
  cash: ['money', "'12.34'"],
  period: ['tstzrange', "'[2024-01-01,)'", "'empty'"],
  terms: ['tsvector', "'a:1 b:2'"],
  letter: ['"char"', "'x'"],
  feeling: ['mood', "'ok'"],
  feelings: ['mood[]', "'{sad,ok}'"],
  couple: ['pair', "ROW(1, 'a b')", 'ROW(NULL, NULL)'],
  code: ['short', "'abc'"],
};

/** Values that only PostgreSQL can hold. */
export const POSTGRES_ONLY_SAMPLES: Samples = {
  odd_number: ['numeric', "'NaN'", "'-Infinity'", '1e200'],
  odd_double: ['double precision', "'NaN'", "'Infinity'"],
  odd_day: ['date', "'infinity'", "'0044-03-15 BC'", "'123456-01-01'"],
  odd_instant: ['timestamptz', "'-infinity'", "'0044-03-15 12:00:00+00 BC'"],
};

/** Values that PostgreSQL can hold too. */
export const MYSQL_SAMPLES: Samples = {
  tiny: ['tinyint', '-128', '127'],
  tiny_unsigned: ['tinyint unsigned', '255'],
  small_unsigned: ['smallint unsigned', '65535'],
  medium: ['mediumint', '-8388608'],
  plain_unsigned: ['int unsigned', '4294967295'],
  big: ['bigint', '-9223372036854775808', '9007199254740993'],
  big_unsigned: ['bigint unsigned', '18446744073709551615', '0'],
  price: ['decimal(65,30)', `-${'9'.repeat(35)}.${'9'.repeat(30)}`, '0.1'],
  single: ['float', '1.1', '3.4028234e38', '16777216', '1.2345678'],
  twice: ['double', '1.7976931348623157e308', '0.30000000000000004e0', '5e-324'],
  bits: ['bit(64)', '0xFFFFFFFFFFFFFFFF', '5'],
  one_bit: ['bit(1)', '0', '1'],
  yr: ['year', '0', '2155'],
  day: ['date', "'1000-01-01'", "'9999-12-31'"],
  clock: ['time(2)', "'-838:59:59'", "'-00:00:00.01'", "'100:00:00.5'"],
  moment: ['datetime(6)', "'9999-12-31 23:59:59.999999'", "'2024-02-29 00:00:00'"],
  instant: ['timestamp(3) NULL', "'2038-01-19 03:14:07.5'", "'1970-01-01 00:00:01'"],
  fixed: ['char(4)', "'ab'", "''"],
  limited: ['varchar(5)', "'😀😀😀😀😀'", "'a  '"],
  western: ['tinytext CHARACTER SET latin1', "REPEAT('€', 255)"],
  note: ['longtext', "'tab\\t line\\r\\n slash\\\\ \\\\N \\Z ''q'' ?'", "'NULL'", "''"],
  fixed_bytes: ['binary(4)', '0x0100'],
  bytes: ['blob', '0x00ff5c0a09', "''"],
  choice: ["enum('2','it''s','a,b')", "'2'", "'it''s'"],
  choices: ["set('x','y')", "'x,y'", "''"],
  document: ['json', `'{"a": [1, 1.5, null, "é\\\\n"], "big": 18446744073709551615}'`, "'null'"],
  place: ['geometry', "ST_GeomFromText('POINT(1 2)', 3857)"],
};

/** Values that only MySQL can hold. */
export const MYSQL_ONLY_SAMPLES: Samples = {
  odd_day: ['date', "'0000-00-00'", "'2024-00-10'", "'2023-02-31'"],
  odd_instant: ['timestamp NULL', "'0000-00-00 00:00:00'"],
  odd_note: ['text', "'a\\0b'"],
};

export const LENIENT_MYSQL = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES'";

/** Enough for a set-based statement, and for each sample. */
export const SAMPLE_ROWS = 8;

export function createSql(table: string, samples: Samples, key: 'PRIMARY KEY' | ''): string {
  const columns = Object.entries(samples).map(([name, [type]]) => `${name} ${type}`);
  return `CREATE TABLE ${table} (id integer ${key}, ${columns.join(', ')})`;
}

/** Row `id` holds each column's sample of that number, or NULL past the last. */
export function insertSql(table: string, samples: Samples, firstId = 0): string {
  const row = (at: number) => [firstId + at, ...Object.values(samples).map(([, ...values]) => values[at] ?? 'NULL')];
  return `INSERT INTO ${table} VALUES ${Array.from({ length: SAMPLE_ROWS }, (_, at) => `(${row(at)})`)}`;
}
