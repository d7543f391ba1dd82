import { describe, expect, test } from 'vitest';
import { Sessions } from '@/server/sources/driver/session';
import { Miner } from '@/server/sources/oracle/miner';
import { scnOf } from '@/server/sources/oracle/positions';
import { decodeStream } from '@/tests/support/blocks';
import { RandomWriter, Replica } from '../contract-workload';
import { begin, captured, commit, insert, range, remove, row, stopped, update } from '../models/harness';
import { rowIdOf } from '../models/oracle';
import { oracleSite } from '../models/sites';

const idsOf = ({ changes }) => changes.map(({ after }) => Number(after.id));
const inserted = (id: number) => `insert into "APP"."t"("id","name","amount") values ('${id}','row ${id}','1.5')`;

describe('the redo cursor', () => {
  test.each(range(8))('gives each commit once while it follows writers across log switches (seed %i)', async (seed) => {
    const { model, capture } = await captured(oracleSite(seed, seed % 2 ? 2000 : undefined));
    model.recordsPerLog = 10 * seed;
    const writers = range(3).map((at) => {
      const run = model.application();
      return new RandomWriter(
        async (step) => (await new Promise(setImmediate), run(step as never)),
        ['t'],
        seed * 10 + at,
      );
    });
    const stream = capture.stream()[Symbol.asyncIterator]();
    let until: string | undefined;
    const writing = Promise.all(
      writers.map(async (writer) => {
        while (writer.transactions < 40) await writer.transact();
      }),
    ).then(async () => (until = await capture.source.currentPosition()));
    async function* follow() {
      for (let block; (block = (await stream.next()).value);) {
        yield block;
        if (until && block.end && block.end.position >= until) return;
      }
    }
    const { changes, uows } = await decodeStream(follow()).finally(() => stream.return!());
    await writing;
    const committed = writers.flatMap((writer) => writer.committed);
    expect(changes).toHaveLength(committed.length);
    expect(new Replica().apply(changes).rows).toEqual(new Replica().apply(committed).rows);
    const { end } = uows[uows.length >> 1];
    const rest = uows.filter(({ position }) => position > end.position).flatMap((uow) => uow.changes);
    expect((await capture.read({ from: end })).changes).toEqual(rest);
  });

  test('repeats a step whose online log was reused in mid-fetch', async () => {
    const { model, capture } = await captured(oracleSite());
    for (const id of range(60)) model.run(insert(row(id)));
    model.failingQueries = 2;
    expect(idsOf(await capture.read())).toEqual(range(60));
    expect(model.failingQueries).toBe(0);
  });

  test('tells apart commits that share an SCN, and resumes between them', async () => {
    const { model, capture } = await captured(oracleSite());
    const sessions = range(3).map(() => model.application());
    sessions.forEach((run, at) => [begin, insert(row(at))].forEach(run));
    model.commitsShareScn = true;
    model.scn++;
    for (const run of sessions.reverse()) run(commit);
    const { uows } = await capture.read();
    expect(new Set(uows.map(({ position }) => position.slice(0, 16))).size).toBe(1);
    expect(uows).toHaveLength(3);
    expect((await capture.read({ from: uows[0].end })).changes).toEqual(uows.slice(1).flatMap((uow) => uow.changes));
  });

  test('keeps the early rows of a transaction that was open at a load, several logs back', async () => {
    const { model, capture } = await captured(oracleSite());
    const run = model.application();
    [begin, insert(row(1))].forEach(run);
    range(9).forEach(() => model.switchLog());
    const { checkpoint, rows } = await capture.load();
    const idle = await capture.read({ from: checkpoint });
    [insert(row(2)), commit].forEach(run);
    expect(rows.t).toEqual([]);
    for (const from of [checkpoint, idle.boundaries.at(-1)])
      expect(idsOf(await capture.read({ from }))).toEqual([1, 2]);
  });

  test('leaves no session behind when it is closed while it connects', async () => {
    const { model } = oracleSite();
    const [filter, scn] = [{ tables: [], tableCodes: [], otherCodes: [] }, scnOf(model.scn)];
    const miner = new Miner(new Sessions(model.connect), model.facts, filter, scn);
    const stepping = miner.step(scn).next();
    await miner.close();
    await expect(stepping).rejects.toMatchObject({ code: 'connection-failed' });
    expect(model.openSessions).toBe(0);
  });

  test('joins a statement of many pieces across fetches', async () => {
    const { model, capture } = await captured(oracleSite());
    Object.assign(model, { pieceLength: 3, batchRows: 2 });
    const name = `a'' || ') and "id" = '9`.repeat(8);
    model.run(insert(row(1, name)), remove(1));
    expect((await capture.read()).changes.map(({ before, after }) => (before ?? after)!.name)).toEqual([name, name]);
  });
});

describe('a gap', () => {
  test.each([
    ['an archived log in the middle is missing', (model) => model.logs.splice(1, 1), /no longer has the redo log/],
    ['a listed file is gone', (model) => (model.logs[1].gone = true), /ORA-01284/],
    ['LogMiner reports a missing SCN', (model) => model.transact({ code: 34 }), /redo missing/],
    ['the database was opened with RESETLOGS', (model) => (model.facts.incarnation = '9'), /RESETLOGS/],
    ['it is another database', (model) => (model.facts.databaseId = '7'), /not the Oracle database/],
    ['the table was created again', (model) => (model.table('t').id = 999), /no longer the table/],
  ])('stops capture when %s', async (_, harm, message) => {
    const { model, capture } = await captured(oracleSite());
    for (const id of range(4)) {
      model.run(insert(row(id)));
      model.switchLog();
    }
    harm(model);
    await expect(capture.read()).rejects.toMatchObject(stopped('gap', message));
  });

  test('stops capture when the log in which an open transaction began is gone', async () => {
    const { model, capture } = await captured(oracleSite());
    const run = model.application();
    [begin, insert(row(1))].forEach(run);
    model.switchLog();
    const from = (await capture.read()).boundaries.at(-1)!;
    model.logs.shift();
    run(commit);
    await expect(capture.source.readerHealth('', from)).rejects.toMatchObject({ code: 'gap' });
    await expect(capture.read({ from })).rejects.toMatchObject({ code: 'gap' });
  });
});

describe('what cannot be read', () => {
  test.each([
    [{ code: 255, sql: 'Unsupported' }, /marks the change as unsupported/],
    [{ code: 1, sql: inserted(1).replace('row 1', "O'Hara") }, /not understood at character/],
    [{ code: 3, sql: `update "APP"."t" set "name" = 'x' where "id" = '1'` }, /supplemental logging/],
    [{ code: 2, undo: true, rowId: rowIdOf(5) }, /partial rollback matches no single change/],
  ])('stops capture with its SCN and no value: %j', async (redo, message) => {
    const { model, capture } = await captured(oracleSite());
    model.transact({ table: model.table('t'), ...redo });
    const error = await capture.read().catch((thrown) => thrown);
    expect(error).toMatchObject(stopped('unsupported', message));
    expect(error.message).toMatch(/APP\.t at SCN \d+/);
    expect(error.message).not.toContain('Hara');
  });

  test('a failed statement is undone inside a transaction that commits, in any order of an array insert', async () => {
    const { model, capture } = await captured(oracleSite());
    const table = model.table('t');
    const add = (id: number) => ({ code: 1, table, sql: inserted(id), rowId: rowIdOf(id) });
    const undo = (id: number) => ({ code: 2, table, undo: true, rowId: rowIdOf(id) });
    model.transact(add(1), add(2), add(3), undo(2), undo(3), add(4));
    expect(idsOf(await capture.read())).toEqual([1, 4]);
  });
});

describe('LOBs', () => {
  const PLACEHOLDER = 'AAAAAAAAAAAAAAAAAA';
  async function withLob() {
    const site = oracleSite();
    const prepared = await captured(site, [
      { name: 'id', ...site.types.integer },
      { name: 'name', type: 'VARCHAR2', length: 9 },
      { name: 'doc', type: 'CLOB' },
    ]);
    const of = (code: number, sql: string, rowId = PLACEHOLDER) => ({ code, table: site.model.table('t'), sql, rowId });
    const select = (id: number) =>
      `select "doc" into loc_c from "APP"."t" where "id" = '${id}' and "name" = 'n' for update;`;
    const call = (offset: number, text: string) =>
      ` buf_c := '${text.replaceAll("'", "''")}'; \n dbms_lob.write(loc_c, ${[...text].length}, ${offset}, buf_c);\nEND;`;
    const declare = 'DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \nBEGIN\n ';
    return {
      ...prepared,
      add: (id: number) => of(1, `insert into "APP"."t"("id","name","doc") values ('${id}','n',EMPTY_CLOB())`),
      set: (id: number, change: string) =>
        of(3, `update "APP"."t" set ${change} where "id" = '${id}' and "name" = 'n'`, rowIdOf(id)),
      locate: (id: number) => of(9, declare + select(id)),
      write: (offset: number, text: string, id?: number) =>
        of(10, (id ? declare + select(id) : '') + call(offset, text)),
      undo: (code: number, id: number) => ({ ...of(code, '', rowIdOf(id)), undo: true }),
    };
  }
  const doc = (id: number, text: string | null) => ({
    table: 't',
    op: 'insert',
    after: { id: `${id}`, name: 'n', doc: text },
  });

  test('an insert and its LOB, small, NULL or in pieces, are one change', async () => {
    const { model, capture, add, set, locate, write } = await withLob();
    model.transact(add(1), set(1, `"doc" = 'small'`), add(2), set(2, '"doc" = NULL'), add(3));
    model.transact(add(4), locate(4), write(1, "😀'; a"), write(6, 'b'), add(5), write(1, 'c', 5), write(2, 'd', 5));
    expect((await capture.read()).changes).toEqual([
      doc(1, 'small'),
      doc(2, null),
      doc(3, ''),
      doc(4, "😀'; ab"),
      doc(5, 'cd'),
    ]);
  });

  test('a LOB that an update left alone is absent, not NULL', async () => {
    const { model, capture, set } = await withLob();
    model.transact(set(1, `"name" = 'm'`));
    expect((await capture.read()).changes[0].after).toStrictEqual({ id: '1', name: 'm' });
  });

  test('a rollback to a savepoint takes back an insert with its LOB, and no other', async () => {
    const { model, capture, add, write, undo } = await withLob();
    model.transact(add(1), write(1, 'kept', 1), add(2), write(1, 'undone', 2), undo(2, 2));
    expect((await capture.read()).changes).toEqual([doc(1, 'kept')]);
  });

  test('a LOB that was edited in the middle is read as of its commit', async () => {
    const { model, capture, write } = await withLob();
    const [table, rowNumber] = [model.table('t'), 1];
    for (const text of ['abXd', 'later']) {
      const transaction = { changes: [{ table, rowNumber, after: { id: '1', name: 'n', doc: text } }], savepoint: 0 };
      model.log(transaction, text === 'later' ? { code: 0 } : write(3, 'X', 1));
      model.commit(transaction);
    }
    expect((await capture.read()).changes).toMatchObject([{ op: 'update', after: { doc: 'abXd' } }]);
  });
});

describe('a schema change', () => {
  const withoutName = (columns) => columns.filter(({ name }) => name !== 'name');

  test('is followed when a column is dropped under a running stream, even for rows mined after it', async () => {
    const { model, capture } = await captured(oracleSite());
    let altered = false;
    model.beforeStatement = (sql) => {
      if (altered || !sql.includes('ADD_LOGFILE')) return;
      altered = true;
      model.run(insert(row(1)));
      model.ddl('t', 'alter table "t" drop column "name"', withoutName);
      model.run(insert({ id: 2, amount: 3 }), update(2, { amount: 4 }));
    };
    const { changes } = await decodeStream(
      capture.stream(),
      `${(model.scn + 60n).toString(16).toUpperCase()}${'F'.repeat(16)}`,
    );
    expect(changes.map(({ after }) => after)).toEqual([
      row(1),
      { id: '2', amount: '3.00' },
      { id: '2', amount: '4.00' },
    ]);
  });

  test.each([
    ['alter table t drop primary key', [], []],
    ['alter table t disable constraint t_pk', [], []],
    ['alter table t add constraint t_pk primary key (id, name)', ['id', 'name'], [0, 1]],
  ])('gives later rows the key that they have after: %s', async (sql, names, key) => {
    const { model, capture } = await captured(oracleSite());
    const stream = capture.stream()[Symbol.asyncIterator]();
    await stream.next();
    model.table('t').key = names;
    model.ddl('t', sql);
    model.run(insert(row(1), row(1, 'other')));
    const { shapes } = await decodeStream(
      { [Symbol.asyncIterator]: () => stream },
      await capture.source.currentPosition(),
    );
    expect(shapes).toMatchObject([{ key }]);
  });

  test('stops capture if a column was dropped while it was behind', async () => {
    const { model, capture } = await captured(oracleSite());
    model.run(insert(row(1)));
    model.ddl('t', 'alter table "t" drop column "name"', withoutName);
    await expect(capture.read()).rejects.toMatchObject(stopped('gap', /dropped or retyped while capture was behind/));
  });

  test.each([
    ['alter table t truncate partition p1', /partition/],
    ['ALTER TABLE app.t EXCHANGE PARTITION p WITH TABLE u', /partition/],
    ["alter table t add (flag char(1) default 'N' not null)", /column with a default/],
    ['alter table t rename column a to b', /column renamed/],
    ['flashback table t to scn 5', /flashed back/],
  ])('stops capture when it changes rows without redo: %s', async (sql, message) => {
    const { model, capture } = await captured(oracleSite());
    model.ddl('t', sql);
    await expect(capture.read()).rejects.toMatchObject(stopped('gap', message));
  });

  test('is passed over if it leaves the rows alone', async () => {
    const { model, capture } = await captured(oracleSite());
    model.ddl('t', `alter table t add constraint c check (name <> 'drop partition') /* default 1 */`);
    model.ddl('t', 'alter table t add partition p9 values less than (9)');
    model.run(insert(row(1)));
    expect(idsOf(await capture.read())).toEqual([1]);
  });
});
