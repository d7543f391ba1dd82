import { createHmac } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Flow, install } from '@/tests/e2e/flow';
import { seededRandom } from '@/tests/sources/contract-workload';
import { useServer as useMysql } from '@/tests/sources/mysql/database';
import { PASSWORD, useServer } from '@/tests/sources/postgres/database';
import { shapeOf } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { evaluate, MASK_KEY } from './support';

const hmac = (text: string) => createHmac('sha256', MASK_KEY).update(text).digest('hex');

const SHOP = `
  CREATE TABLE people (email text PRIMARY KEY, card text, country text, price numeric(12,2), count integer, story text);
  ALTER TABLE people ALTER story SET STORAGE EXTERNAL;
  INSERT INTO people SELECT n || '@secret.example', '55554444' || 1000 + n, (ARRAY['DE', 'FR', NULL])[n % 3 + 1], n / 7.0, n,
    repeat(n::text, 3000) FROM generate_series(1, 12) n;
  CREATE TABLE items (id integer PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c');
  CREATE TABLE prices (id integer PRIMARY KEY, amount numeric(8,2)); INSERT INTO prices VALUES (1, 1)`;

const PEOPLE = {
  name: 'people',
  targetName: 'crm.clients',
  filter: "country = 'DE'",
  columns: {
    email: { mask: 'hash', name: 'who' },
    card: { mask: 'partial' },
    country: { drop: true },
    count: { type: 'text' },
    total: { value: 'round(price * count * 1.19, 2)' },
  },
};
const TABLES = [
  PEOPLE,
  { name: 'items', style: 'soft-delete' },
  { name: 'prices', style: 'history', register: true, replicaIdentity: 'full' },
];

/** Moves rows into and out of the filter, and changes keys. No update touches the TOASTed story. */
function churn(count: number): string {
  const random = seededRandom(8);
  const pick = (most: number) => 1 + random(most);
  const country = () => ["'DE'", "'FR'", 'NULL'][pick(3) - 1];
  const steps = [
    () => `UPDATE people SET country = ${country()}, price = price + 0.33 WHERE count = ${pick(12)}`,
    () => `UPDATE people SET email = 'x' || email, country = ${country()} WHERE count = ${pick(12)}`,
    (at: number) => `INSERT INTO people VALUES ('n${at}@secret.example', '555544441', ${country()}, 1, ${pick(12)})`,
    () => `DELETE FROM people WHERE count = ${pick(40)}`,
  ];
  return Array.from({ length: count }, (_, at) => steps[pick(4) - 1](at)).join(';');
}

describe.skipIf(missing('postgres-18'))('mappings on PostgreSQL', () => {
  const postgres = useServer();

  test('expressions give what PostgreSQL gives', async () => {
    const database = await postgres.createDatabase(`
      CREATE TABLE t (id integer, a numeric(9,3), b integer, s text COLLATE "C", p boolean);
      INSERT INTO t VALUES (1, 12.345, 7, 'aé😀b,c', true), (2, -0.5, -3, '', false), (3, NULL, 0, ' a ', NULL),
                           (4, 999999.995, NULL, NULL, true)`);
    const shape = shapeOf(
      't',
      {
        id: 'integer',
        a: { type: { kind: 'decimal', precision: 9, scale: 3 } },
        b: 'integer',
        s: 'text',
        p: 'boolean',
      },
      { fullImages: true },
    );
    const rows = await database.run(`SELECT id, a, b, s, left(p::text, 1) AS p FROM t ORDER BY id`);
    const grammar = {
      N: [
        'a',
        'b::numeric',
        '2.50',
        '(N + N)',
        '(N - N)',
        '(N * N)',
        '(- N)',
        '(N % nullif(N, 0))',
        'round(N, 1)',
        'trunc(N, -1)',
        'ceil(N)',
        'floor(N)',
        'abs(N)',
        'coalesce(N, N)',
        'greatest(N, N)',
        'length(S)::numeric',
        'strpos(S, S)::numeric',
        'CASE WHEN B THEN N ELSE N END',
      ],
      S: [
        's',
        "'a'::text",
        "'é,'::text",
        '(S || S)',
        'left(S, I)',
        'right(S, I)',
        'substr(S, I, 2)',
        'trim(S)',
        'ltrim(S, S)',
        'replace(S, S, S)',
        "split_part(S, ',', 2)",
        'lpad(S, 5, S)',
        'rpad(S, I)',
        'concat(S, b)',
        'nullif(S, S)',
        'least(S, S)',
      ],
      B: [
        'p',
        '(b > 0)',
        '(s IS NULL)',
        '(B AND B)',
        '(B OR B)',
        '(NOT B)',
        '(N < N)',
        '(S >= S)',
        '(N NOT IN (N, N))',
        '(N BETWEEN N AND N)',
        "(S LIKE '%a_%')",
        '(B IS NOT TRUE)',
        '(N IS NULL)',
      ],
      I: ['b', '2', '-1'],
    };
    const random = seededRandom(8);
    // The first three of each are leaves.
    const grow = (kind: string, depth: number): string =>
      grammar[kind][random(depth > 0 ? grammar[kind].length : 3)].replace(/\b[NSBI]\b/g, (part) =>
        grow(part, depth - 1),
      );
    const trimmed = (text: string | null) => text?.replace(/(\.\d*?)0*$/, '$1').replace(/\.$/, '') ?? null;
    for (let round = 0; round < 240; round++) {
      const kind = 'NSB'[round % 3];
      const expression = grow(kind, 3);
      const theirs = await database.run(`SELECT (${expression})::text AS result FROM t ORDER BY id`);
      // A result here has one scale in every row, where PostgreSQL's varies.
      const spelt = (text: string | null) => (kind === 'N' ? trimmed(text) : text);
      const ours = evaluate(shape, `(${expression})::text`, ...rows).values;
      expect(ours.map(spelt), expression).toEqual(theirs.map(({ result }) => spelt(result)));
    }
  });

  test('the load, the stream, files, verify and previews all follow one mapping', async () => {
    const flow = new Flow(
      await install({ MASK_KEY }),
      await postgres.createDatabase(SHOP),
      await postgres.createDatabase(),
    );
    const { tailrace, source, target } = flow;
    const folder = join(tailrace.scratch.path, 'out');
    const config = (tables: object[], people: object = { replicaIdentity: 'full' }) => {
      const base = flow.config(
        { tables: [{ name: 'people', ...people }, 'items'] },
        { maskKey: '${MASK_KEY}', tables },
      );
      const files = { group: 'shop', target: 'folder', format: 'jsonl', maskKey: '${MASK_KEY}', tables: [PEOPLE] };
      const connections = { ...base.connections, folder: { url: `file://${folder}` } };
      return { ...base, connections, extractions: { ...base.extractions, files } };
    };
    const refusal = async (...args: Parameters<typeof config>) =>
      (await tailrace.attempt('plan', '-f', await tailrace.configFile(config(...args)))).stderr;
    const expectClients = async () => {
      const wanted =
        await source.run(`SELECT email, card, price, count::text, story, round(price * count * 1.19, 2) AS total
                                       FROM people WHERE country = 'DE'`);
      const masked = wanted.map(({ email, card, ...rest }) => ({
        who: hmac(email),
        card: card.slice(-4).padStart(card.length, '*'),
        ...rest,
      }));
      expect(masked.length).toBeGreaterThan(2);
      const byKey = (a, b) => (a.who < b.who ? -1 : 1);
      expect((await target.run('SELECT * FROM crm.clients')).sort(byKey)).toEqual(masked.sort(byKey));
    };

    expect(await refusal(TABLES, {})).toContain('filters on country, but the table');
    expect(await refusal([{ name: '*', targetName: 'one' }])).toContain('would both be delivered as public.one');
    await tailrace.apply(config(TABLES));
    expect((await flow.catchUp()).code).toBe(0);
    await expectClients();

    await source.run(
      churn(120),
      "DELETE FROM items WHERE id < 3; INSERT INTO items VALUES (1, 'back'); UPDATE items SET id = 4 WHERE id = 3",
      'UPDATE prices SET amount = 2; UPDATE prices SET amount = 3; DELETE FROM prices; TRUNCATE prices',
    );
    await tailrace.run('extract', 'run', 'files', '--until-end');
    await source.run("UPDATE people SET country = CASE country WHEN 'DE' THEN 'FR' ELSE 'DE' END");
    const [caught] = [await flow.catchUp(), await tailrace.run('extract', 'run', 'files', '--until-end')];
    expect(caught.code, caught.stderr).toBe(0);
    await expectClients();
    const items = await target.run('SELECT id, name, _tailrace_deleted_at IS NOT NULL AS gone FROM items ORDER BY id');
    expect(items.map(Object.values)).toEqual([
      [1, 'back', false],
      [2, 'b', true],
      [3, 'c', true],
      [4, 'c', false],
    ]);
    const history = () =>
      target.run(`SELECT _tailrace_action, amount FROM prices ORDER BY _tailrace_sequence COLLATE "C"`);
    const past = await history();
    expect(past.map((row) => Object.values(row).join(' '))).toEqual(['L 1.00', 'U 2.00', 'U 3.00', 'D 3.00', 'T ']);

    const [preview, exported, verified] = await Promise.all([
      tailrace.run('mapping', 'preview', 'copy', 'people', '--json'),
      tailrace.run('export'),
      tailrace.attempt('verify', 'copy'),
    ]);
    expect(verified.code, verified.stdout + verified.stderr).toBe(0);
    expect(JSON.parse(preview).changes).toHaveLength(10);
    expect(exported).toContain('maskKey: ${MASK_KEY}');
    const written = join(folder, 'files', 'crm.clients');
    const lines = readdirSync(written)
      .map((file) => readFileSync(join(written, file), 'utf8'))
      .join();
    expect(lines).toContain('********');
    for (const text of [preview, exported, lines]) expect(text).not.toMatch(/secret\.example|55554444|sixteen/);

    // A changed mapping loads a mirror again, and never discards a history unasked.
    await tailrace.apply(config([{ ...PEOPLE, filter: 'count > 2' }, TABLES[1], TABLES[2]]));
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    expect(await target.run('SELECT count(*) FROM crm.clients')).toEqual(
      await source.run('SELECT count(*) FROM people WHERE count > 2'),
    );
    await tailrace.apply(config([TABLES[1], { ...TABLES[2], filter: 'id > 0' }]));
    expect((await tailrace.attempt('extract', 'run', 'copy', '--until-end')).stderr).toContain(
      'would discard the history',
    );
    expect(await history()).toEqual(past);
  });
});

describe.skipIf(missing('mysql-8.4'))('mappings on MySQL', () => {
  const mysql = useMysql();

  test('new columns get types that hold them, and deleted rows are marked', async () => {
    const source = await mysql.createDatabase(`
      CREATE TABLE people (id bigint unsigned PRIMARY KEY, kind enum('new','old'), price decimal(8,2), seen varchar(30));
      INSERT INTO people VALUES (18446744073709551615, 'new', 1.5, '2024-02-29T10:00:00.5+01:00'), (2, 'old', 2, NULL)`);
    const [target, tailrace] = [await mysql.createDatabase(), await install()];
    const columns = {
      kind: { mask: 'redact' },
      seen: { type: 'timestamptz' },
      next: { value: 'id + 1' },
      third: { value: 'price / 3' },
      dear: { value: 'price > 1.75' },
    };
    const tables = [{ name: 'people', targetName: 'folk', style: 'soft-delete', columns }];
    await tailrace.apply({
      connections: { shop: { url: source.url }, copy: { url: target.server.url(target.schema) } },
      groups: { shop: { connection: 'shop', tables: [`${source.schema}.*`] } },
      extractions: { copy: { group: 'shop', target: 'copy', mode: 'real-time', tables } },
    });
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    await source.run("DELETE FROM people; INSERT INTO people VALUES (2, 'new', 3, NULL)");
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    const rows = await target.run(
      "SELECT concat_ws(' ', kind, seen, next, third, dear, _tailrace_deleted_at IS NULL) AS line FROM folk ORDER BY id",
    );
    expect(rows.map(({ line }) => line)).toEqual([
      '**** 3 1.0000000000000000 1 1',
      '**** 2024-02-29 09:00:00.500000 18446744073709551616 0.5000000000000000 0 0',
    ]);
  });

  describe.skipIf(missing('postgres-18'))('to and from PostgreSQL', () => {
    const postgres = useServer();
    const SETUP = `
      CREATE TABLE people (email varchar(40) PRIMARY KEY, card varchar(20), country char(2), price decimal(8,2), seen date);
      INSERT INTO people VALUES ('a@x', '12345678', 'DE', 1.5, '2024-02-29'), ('b@x', NULL, 'FR', 2, NULL), ('c@x', 'é', 'DE', 3, NULL);
      CREATE TABLE prices (id integer PRIMARY KEY, amount decimal(8,2)); INSERT INTO prices VALUES (1, 1)`;
    const CHANGES = `
      UPDATE people SET country = CASE email WHEN 'b@x' THEN 'DE' ELSE 'FR' END WHERE email <> 'a@x';
      UPDATE people SET email = 'd@x', price = 10 WHERE email = 'a@x';
      UPDATE prices SET amount = 2; UPDATE prices SET id = 2; DELETE FROM prices`;
    const columns = {
      email: { mask: 'hash', name: 'who' },
      card: { mask: 'partial' },
      country: { drop: true },
      seen: { type: 'timestamptz' },
      gross: { value: 'round(price * 1.19, 2)' },
    };
    const tables = [
      { name: 'people', targetName: 'clients', filter: "country = 'DE'", columns },
      { name: 'prices', targetName: 'past_prices', style: 'history' },
    ];

    test('both directions give the same rows', async () => {
      const [pg, my] = [await postgres.createDatabase(SETUP), await mysql.createDatabase(SETUP)];
      const [pgCopy, myCopy] = [await postgres.createDatabase(), await mysql.createDatabase()];
      const tailrace = await install({ MASK_KEY });
      const extraction = { mode: 'real-time', maskKey: '${MASK_KEY}', tables };
      await tailrace.apply({
        connections: {
          pg: { url: pg.url },
          my: { url: my.url },
          'pg-copy': { url: pgCopy.server.url(pgCopy.name, 'app', PASSWORD) },
          'my-copy': { url: myCopy.server.url(myCopy.schema) },
        },
        groups: {
          pg: { connection: 'pg', tables: [{ name: 'public.*', replicaIdentity: 'full' }] },
          my: { connection: 'my', tables: [`${my.schema}.*`] },
        },
        extractions: {
          'to-my': { ...extraction, group: 'pg', target: 'my-copy' },
          'to-pg': { ...extraction, group: 'my', target: 'pg-copy' },
        },
      });
      const catchUp = () =>
        Promise.all(['to-my', 'to-pg'].map((name) => tailrace.run('extract', 'run', name, '--until-end')));
      await catchUp();
      for (const source of [pg, my]) await source.run(CHANGES);
      await catchUp();

      for (const copy of [myCopy, pgCopy]) {
        const lines = async (sql: string) => (await copy.run(sql)).map((row) => Object.values(row).join(' '));
        expect(await lines('SELECT who, card, EXTRACT(day FROM seen), gross FROM clients ORDER BY price')).toEqual([
          `${hmac('b@x')}   2.38`,
          `${hmac('d@x')} ****5678 29 11.90`,
        ]);
        expect(await lines('SELECT _tailrace_action, id, amount FROM past_prices ORDER BY _tailrace_sequence')).toEqual(
          ['L 1 1.00', 'U 1 2.00', 'D 1 2.00', 'I 2 2.00', 'D 2 2.00'],
        );
      }
    });
  });
});
