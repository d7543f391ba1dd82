import { readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SpillFile } from '@/server/sources/spill/spill-file';
import { TransactionBuffer } from '@/server/sources/spill/transaction-buffer';
import { FUZZ } from './models/fuzz';
import { begin, captured, insert, range, row } from './models/harness';
import { db2Site, oracleSite } from './models/sites';
import { quiet } from './contract-adapter';

test('transactions read back as stacks whatever went to disk, and memory stays within its share', () => {
  const steps = fc.array(fc.tuple(fc.nat(2), fc.option(fc.string({ minLength: 1, maxLength: 40 }), { freq: 3 })), {
    size: 'medium',
  });
  const property = fc.property(steps, (given) => {
    const buffer = new TransactionBuffer<string>(({ length }) => length, 60);
    const [stacks, expected] = [range(3).map(() => buffer.open()), range(3).map((): string[] => [])];
    for (const [at, text] of given) {
      if (text === null) expect(stacks[at].pop()).toBe(expected[at].pop());
      else {
        stacks[at].push(text);
        expected[at].push(text);
        expect(buffer.bytes).toBeLessThanOrEqual(60);
      }
    }
    expect(stacks.map((stack) => [...stack.chunks()].flat())).toEqual(expected);
    buffer.close();
    expect(buffer.bytes).toBe(0);
  });
  fc.assert(property, { ...FUZZ, numRuns: 50 });
});

test('a temporary folder that cannot be used is named', () => {
  vi.stubEnv('TMPDIR', `${import.meta.filename}/nowhere`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(() => new SpillFile().push([1])).toThrow(/Cannot set rows aside in .*nowhere/);
});

describe.runIf(process.platform === 'linux')('on disk', () => {
  const SECRET = 'card 4111-1111';
  const rows = range(500).map((id) => row(id, SECRET));

  /** This process's own open spill files. */
  function spillFiles(): string[] {
    return readdirSync('/proc/self/fd')
      .map((name) => `/proc/self/fd/${name}`)
      .filter((path) => {
        try {
          return /tailrace-spill-.*\(deleted\)$/.test(readlinkSync(path));
        } catch {
          return false;
        }
      });
  }

  function expectEncrypted(): void {
    const bytes = Buffer.concat(spillFiles().map((path) => readFileSync(path)));
    expect(bytes.length).toBeGreaterThan(rows.length * SECRET.length);
    for (const encoding of ['utf8', 'utf16le'] as const) expect(bytes.includes(SECRET, 0, encoding)).toBe(false);
  }

  test('an open Oracle transaction is encrypted, has no name, and goes with the stream', async () => {
    const { model, capture, source } = await captured(oracleSite(1, 5000));
    [begin, insert(...rows)].forEach(model.application());
    model.switchLog();
    const until = await source.currentPosition();
    for await (const { end } of capture.stream()) {
      if (end!.position < until) continue;
      expectEncrypted();
      break;
    }
    expect(spillFiles()).toEqual([]);
  });

  test("so are a load's rows while they wait for their changes", async () => {
    const { model, capture, source } = await captured(db2Site());
    model.run(insert(...rows));
    const snapshot = await source.snapshot(capture.tables, 1, quiet);
    expectEncrypted();
    await snapshot.close();
    expect(spillFiles()).toEqual([]);
  });

  test('a damaged chunk is never read', () => {
    const file = new SpillFile<string>();
    onTestFinished(() => file.close());
    file.push([SECRET]);
    writeFileSync(spillFiles()[0], 'xx', { flag: 'r+' });
    expect(() => file.pop()).toThrow('authenticate');
  });
});
