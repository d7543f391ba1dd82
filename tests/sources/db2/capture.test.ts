import { describe, expect, test, vi } from 'vitest';
import { TailraceError } from '@/server/errors';
import { Decoded } from '@/tests/support/blocks';
import { newId, quiet } from '../contract-adapter';
import {
  begin,
  captured,
  commit,
  failure,
  insert,
  prepare,
  range,
  remove,
  row,
  stopped,
  update,
} from '../models/harness';
import { db2Site, usualColumns } from '../models/sites';

const refusing = (pattern: RegExp, code: string) => (model) =>
  (model.beforeStatement = (sql: string) =>
    pattern.test(sql) && Promise.reject(new TailraceError('prerequisite', code)));

describe('the checks', () => {
  test.each([
    ['no control tables', refusing(/IBMSNAP/, 'SQL0204N'), 'control-tables', /CREATE CONTROL TABLES/],
    [
      'no right to signal',
      refusing(/^INSERT.*SIGNAL/, 'SQL0551N'),
      'control-tables',
      /GRANT SELECT, INSERT.*SIGNAL TO "CDC"/,
    ],
    ['an unreadable CD table', refusing(/"CDt" WHERE/, 'SQL0551N'), 'table-grants', /GRANT SELECT ON "APP"."CDt"/],
    ['a Capture that never ran', (model) => (model.journals = 0), 'capture-program', /asncap/],
    [
      'no registration',
      (model) => model.registrations.clear(),
      'table-registered',
      /CREATE REGISTRATION \("APP"."t"\)/,
    ],
    [
      'no old values',
      (model) => model.register('t', 'neither'),
      'table-registered',
      /change of key could not be followed/,
    ],
    ['a stopped registration', (model) => (model.registrations.get('t').state = 'S'), 'table-registered', /ASN0011E/],
  ])('find %s', async (_, harm, name, text) => {
    const { model, faults } = await prepare(db2Site());
    harm(model);
    expect(await faults()).toEqual([failure(name, text)]);
  });

  test.each(['CLOB', 'BLOB', 'XML'])(
    'refuse %s, of which Capture copies only a flag, until it is left out',
    async (type) => {
      const site = db2Site();
      const { faults } = await prepare(site, [...usualColumns(site), { name: 'doc', type }]);
      expect(await faults()).toEqual([failure('column-types', new RegExp(`doc .* ${type}`))]);
      expect(await faults({ columns: ['id', 'name'] })).toEqual([]);
    },
  );

  test("leave Capture's own tables out of the list", async () => {
    const { source } = await prepare(db2Site());
    expect(await source.listTables()).toEqual([{ schema: 'APP', name: 't', byPattern: true }]);
  });
});

describe('on IBM i', () => {
  test.each([
    [{ journals: 2 }, 'capture-program', /several journals/],
    [{ journalSignals: [] }, 'capture-program', /journal signal table/],
    [{ cdHasCommit: false }, 'table-registered', /no IBMSNAP_COMMITSEQ/],
  ])('%j is refused by name', async (facts, name, text) => {
    const { model, faults } = await prepare(db2Site(1, 'ibmi'));
    Object.assign(model, facts);
    expect(await faults()).toEqual([failure(name, text)]);
  });

  test('a change with no commit in the UOW table stops capture, and is neither sent nor skipped', async () => {
    const { model, capture } = await captured(db2Site(1, 'ibmi'));
    model.run(insert(row(1)));
    model.capture();
    model.uows = [];
    await expect(capture.read()).rejects.toMatchObject(stopped('unsupported', /does not say that it was committed/));
  });
});

describe.each(['luw', 'zos', 'ibmi'] as const)('on %s', (platform) => {
  test('changes and loads lose no digit, and no text after a NUL', async () => {
    const { model, capture } = await captured(db2Site(1, platform), [
      { name: 'id', type: 'BIGINT' },
      { name: 'd', type: 'DECIMAL', precision: 31, scale: 8 },
      { name: 'at', type: 'TIMESTAMP', scale: 12 },
      { name: 'clock', type: 'TIME' },
      { name: 'text', type: 'VARCHAR', length: 9 },
      { name: 'bits', type: 'CHAR FOR BIT DATA', length: 2 },
    ]);
    const same = { id: '9223372036854775807', d: '-99999999999999999999999.00000001', text: 'a\0ž' };
    model.run(insert({ ...same, at: '2030-01-02-03.04.05.123456789012', clock: '24.00.00', bits: '00FF' }));
    const values = { ...same, at: '2030-01-02 03:04:05.123456789012', clock: '24:00:00', bits: '\\x00ff' };
    expect([(await capture.read()).changes[0].after, (await capture.load()).rows.t[0]]).toEqual([values, values]);
  });
});

describe('changes', () => {
  test('a delete and an insert are one update only for the same key, even across pages', async () => {
    const { model, capture } = await captured(db2Site(1, 'luw', 'delete-insert'));
    const updates = range(200).map((at) => update(1, { name: `${at}` }));
    model.run(begin, insert(row(1)), ...updates, update(1, { id: 2 }), remove(2), insert(row(3)), remove(3), commit);
    const ops = (await capture.read()).changes.map(({ op }) => op);
    expect(ops).toEqual(['insert', ...updates.map(() => 'update'), 'delete', 'insert', 'delete', 'insert', 'delete']);
  });

  test('a column named XRAY is not the old value of RAY', async () => {
    const { model, capture } = await captured(
      db2Site(),
      ['id', 'RAY', 'XRAY'].map((name) => ({ name, type: 'INTEGER' })),
    );
    model.run(insert({ id: 1, RAY: 2, XRAY: 3 }), update(1, { RAY: 4 }));
    const { changes, shapes } = await capture.read();
    expect(shapes[0].fullImages).toBe(false);
    expect(changes[1]).toEqual({ table: 't', op: 'update', after: { id: '1', RAY: '4', XRAY: '3' } });
  });

  test('an unknown operation stops capture', async () => {
    const { model, capture } = await captured(db2Site());
    model.run(insert(row(1)));
    model.capture();
    model.registrations.get('t')!.rows[0].operation = 'X';
    await expect(capture.read()).rejects.toMatchObject(stopped('unsupported', /operation is X/));
  });

  test('an added column warns, and gives the table a new id once Capture has it', async () => {
    const { model, capture, source, t } = await captured(db2Site());
    const extra = { name: 'extra', type: 'INTEGER' };
    model.table('t').columns.push(extra);
    const onHealth = vi.fn();
    await capture.read({ onHealth });
    expect(onHealth.mock.calls[0][0].warnings).toEqual([
      failure('all-columns', /extra.*ALTER REGISTRATION/, 'warning'),
    ]);
    model.registrations.get('t')!.columns.push(extra);
    model.run(insert({ ...row(1), extra: 7 }));
    expect((await capture.read()).changes[0].after).toEqual(row(1));
    expect((await source.describe([t]))[0].tableId).not.toBe(capture.tables[0].tableId);
  });
});

describe('pruning', () => {
  test('stays behind the slowest reader, moves with what is confirmed, and is let go at the end', async () => {
    const { model, capture, source } = await captured(db2Site());
    const slow = newId();
    await source.createReader(slow, quiet);
    model.run(insert(row(1)), insert(row(2)));
    const [stream, decoded] = [capture.stream(), new Decoded()];
    for await (const block of stream) {
      if (decoded.add(block).uows.length < 2) continue;
      stream.confirm(decoded.uows[0].end);
      break;
    }
    const kept = () => (model.capture(), model.registrations.get('t')!.rows.map(({ row }) => row.id));
    expect(kept()).toEqual(['1', '2']);
    await source.dropReader(slow);
    expect(kept()).toEqual(['2']);
    await expect(capture.read()).rejects.toMatchObject(stopped('gap', /already told that it may prune/));
    await source.dropCapture();
    expect([model.sets, model.members, model.signals.filter(({ subtype }) => subtype !== 'CAPSTART')]).toEqual([
      [],
      [],
      [],
    ]);
  });

  test.each([
    ['the registration is no longer active', (model) => (model.registrations.get('t').state = 'I'), /state I/],
    ['the registration is removed', (model) => model.registrations.clear(), /no longer registered/],
    ['our subscription is removed', (model) => (model.sets = []), /PRUNE_SET is gone/],
    ['the table is created again', (model) => model.table('t').id++, /no longer the table/],
    [
      'retention pruning runs during the read',
      (model) => (model.beforeStatement = (sql) => sql.includes('"CDt" c') && model.expire()),
      /pruned before/,
    ],
  ])('capture stops with a gap when %s', async (_, harm, message) => {
    const { model, capture } = await captured(db2Site());
    model.run(insert(row(1)));
    harm(model);
    await expect(capture.read()).rejects.toMatchObject(stopped('gap', message));
  });
});

test('registering waits out transactions that wrote before Capture started', async () => {
  const { model, capture, t } = await prepare(db2Site());
  const run = model.application();
  [begin, insert(row(1))].forEach(run);
  let attempts = 0;
  model.beforeStatement = (sql) => {
    if (!sql.startsWith('LOCK TABLE')) return;
    if (++attempts < 3) throw new TailraceError('busy', 'SQL0911N');
    run(commit);
  };
  await capture.register([t]);
  expect([(await capture.load()).rows.t, (await capture.read()).changes]).toEqual([[row(1)], []]);
});
