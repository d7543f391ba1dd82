import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { getProgram } from '@/demo/servers/programs';
import type { Column } from '@/server/changes/table';
import { readBinlogFile } from '@/server/sources/mysql/binlog-file';
import { decodeStream } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { hasSamples, readSample, SAMPLES } from './samples';

interface Printed {
  op: string;
  table: string;
  before?: Record<number, string>;
  after?: Record<number, string>;
}

/** The rows that `mysqlbinlog -v` prints, with one character for each byte. */
async function printedRows(sample: string): Promise<Printed[]> {
  // 8.0 still reads the rows of MySQL 5.5, and only 9 knows vectors and tagged GTIDs.
  const program = sample.startsWith('mysql9')
    ? (await getProgram('mysql-9')).replace(/mysqld$/, 'mysqlbinlog')
    : await getProgram('mysqlbinlog-8.0');
  const args = ['--no-defaults', '--verbose', '--base64-output=DECODE-ROWS', '-'];
  const { stdout } = spawnSync(program, args, { input: readSample(sample), encoding: 'latin1', maxBuffer: 1 << 26 });
  const rows: Printed[] = [];
  let image: Record<number, string> = {};
  for (const line of stdout.split('\n')) {
    const [, op, table] = /^### (INSERT|UPDATE|DELETE) .*`\.`(.*)`$/.exec(line) ?? [];
    const [, column, value] = /^### {3}@(\d+)=(.*)$/s.exec(line) ?? [];
    if (op) rows.push({ op: op.toLowerCase(), table });
    else if (line === '### WHERE') image = rows.at(-1)!.before = {};
    else if (line === '### SET') image = rows.at(-1)!.after = {};
    // A partial JSON update is a diff. Without the old value there is no new one to show.
    else if (column && !value.startsWith('JSON_')) image[Number(column) - 1] = value.trim();
  }
  return rows;
}

const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const unescape = (text: string) =>
  text.replace(/\\(x..|.)/gs, (_, code) =>
    code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
  );

function isSameValue(ours: string | null, printed: string, { type, nativeType }: Column): boolean {
  if (ours === null || printed === 'NULL') return ours === null && printed === 'NULL';
  const bytes = ours.startsWith('\\x') ? Buffer.from(ours.slice(2), 'hex') : Buffer.from(ours);
  const text = printed.replace(/^b?'(.*)'$/s, '$1');
  const labels = [...nativeType.matchAll(/'(.*?)'/g)].map(([, label]) => label);
  const isClose = (value: number, other: string) => Math.abs(value - Number(other)) <= Math.abs(value) * 1e-5;
  if (nativeType.startsWith('enum')) return labels[Number(text) - 1] === ours;
  if (nativeType.startsWith('set')) return labels.filter((_, bit) => parseInt(text, 2) & (1 << bit)).join() === ours;
  if (nativeType.startsWith('vector')) {
    const elements = text.slice(1, -1).split(',');
    return (
      bytes.length === 4 * elements.length &&
      elements.every((element, at) => isClose(bytes.readFloatLE(4 * at), element))
    );
  }
  switch (type.kind) {
    case 'integer':
      // A negative number is printed with its unsigned reading, and a SET without labels in bits.
      return printed.startsWith('b') ? parseInt(text, 2) === Number(ours) : printed.split(/ \(|\)/).includes(ours);
    case 'float':
      return type.bits === 32 ? isClose(Number(ours), text) : Number(ours) === Number(text);
    case 'date':
      return text.replaceAll(':', '-') === ours;
    case 'timestamp':
      if (type.zone) return Date.parse(`${ours.slice(0, -3)}Z`) === Math.round(Number(text) * 1000);
      return text.replace(/(\.\d*?)0+$/, '$1').replace(/\.$/, '') === ours;
    case 'text':
    case 'binary':
      return bytes.toString('latin1') === unescape(text);
    default:
      return text === ours;
  }
}

describe.skipIf(!hasSamples || missing('mysql-9', 'mysqlbinlog-8.0'))('the sample binlogs', () => {
  const samples = hasSamples ? readdirSync(SAMPLES).filter((name) => name.startsWith('mysql')) : [];

  test.each(samples)('%s has the rows that mysqlbinlog prints', async (sample) => {
    const { uows, changes } = await decodeStream(readBinlogFile(SAMPLES + sample));
    const shapes = uows.flatMap((uow) => uow.shapes);
    const printed = await printedRows(sample);
    expect(changes.length).toBeGreaterThan(0);
    expect(changes.map(({ op, table }) => `${op} ${table}`).join()).toBe(
      printed.map(({ op, table }) => `${op} ${table}`).join(),
    );
    const differences = changes.flatMap((change, row) =>
      (['before', 'after'] as const).flatMap((side) =>
        shapes[row].columns.flatMap((column, at) => {
          const ours = change[side]?.[column.name];
          // We fill in what an update leaves out of the new row because it has not changed.
          const kept =
            side === 'after' && change.op === 'update' && column.type.kind !== 'json'
              ? printed[row].before?.[at]
              : undefined;
          const theirs = printed[row][side]?.[at] ?? kept;
          const same = ours === undefined || theirs === undefined ? ours === theirs : isSameValue(ours, theirs, column);
          return same ? [] : [{ row, side, column: column.name, ours, theirs }];
        }),
      ),
    );
    expect(differences.slice(0, 3)).toEqual([]);
  });

  test("MariaDB's, whose rows MySQL's mysqlbinlog cannot print, has the rows of the statements that it quotes", async () => {
    const { uows, changes } = await decodeStream(readBinlogFile(`${SAMPLES}mariadb105-annotate.binlog`));
    const event = `\\x${Buffer.from('{"foo":1}').toString('hex')}`;
    expect(uows.map(({ id }) => id)).toEqual(['0-1-1', '0-1-2']);
    expect(changes).toMatchObject(
      Array(2).fill({ table: 'outbox', op: 'insert', after: { topic: 'foo', event_type: 'JSON', event } }),
    );
  });
});
