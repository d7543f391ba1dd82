import { describe, expect, test } from 'vitest';
import { useFlows } from '@/tests/e2e/flow';
import { missing } from '@/tests/support/servers';

const PACKED = `01 ACCOUNT. 05 HOLDER PIC X(4). 05 BALANCE PIC S9(17)V99 COMP-3.
  05 CARDS PIC 9. 05 CARD PIC S9(4) COMP OCCURS 2 DEPENDING ON CARDS.`;
const PRINTED = '01 NOTE. 05 CITY PIC X(6). 05 FEE PIC S9V99. 05 REMARK PIC X(9).';

describe.skipIf(missing('postgres-18'))('data maps', () => {
  const createFlow = useFlows();

  test('split a bytea and a text column in the load and in the stream, and stop at bad data', async () => {
    const flow = await createFlow(`
      CREATE TABLE accounts (id integer PRIMARY KEY, packed bytea, printed text);
      INSERT INTO accounts VALUES (1, '\\xe99653401234567890123456789df1fffe', 'Zürich12}'), (2, NULL, NULL)`);
    const dataMaps = [
      { column: 'packed', copybook: PACKED },
      { column: 'printed', copybook: PRINTED, prefix: 'NOTE_' },
    ];
    await flow.apply({ tables: [{ name: 'public.accounts', maps: { default: { dataMaps } } }] }, { mode: 'real-time' });
    const catchUp = () => flow.tailrace.attempt('extract', 'run', 'copy', '--until-end');
    expect(await catchUp()).toMatchObject({ code: 0 });
    await flow.source.run(`
      INSERT INTO accounts VALUES (3, '\\xc18481400000000000000000005cf200010002', 'Oslo  005paid');
      UPDATE accounts SET printed = 'Rome' WHERE id = 2`);
    expect(await catchUp()).toMatchObject({ code: 0 });

    const rows = await flow.target.run(
      'SELECT (id, "HOLDER", "BALANCE", "CARD_1", "CARD_2", "NOTE_CITY", "NOTE_FEE", "NOTE_REMARK")::text AS row FROM accounts ORDER BY id',
    );
    expect(rows.map(({ row }) => row)).toEqual([
      '(1,Zoë,-12345678901234567.89,-2,,Zürich,-1.20,"")',
      '(2,,,,,Rome,,"")',
      '(3,Ada,0.05,1,2,Oslo,0.05,paid)',
    ]);
    const types = `SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attname) AS types FROM pg_attribute
      WHERE attrelid = 'accounts'::regclass AND attname IN ('BALANCE', 'CARD_1', 'HOLDER')`;
    expect(await flow.target.run(types)).toEqual([{ types: 'numeric(19,2), smallint, character varying(4)' }]);

    await flow.source.run(`UPDATE accounts SET packed = set_byte(packed, 6, 171) WHERE id = 3`);
    const { code, stderr } = await catchUp();
    expect(stderr).toMatch(/\(id\)=\(3\).*field BALANCE, offset 4/);
    expect(code).toBe(1);
  });
});
