import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { Recording } from '@/bench/driver-replay';
import { timeSeconds } from '@/bench/measure';
import type { Bench, Suite } from '@/bench/suite';
import { createScratch } from '@/demo/servers/scratch';
import { isChange } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { readImage } from '@/server/changes/row';
import { LogFolder } from '@/server/log/folder';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { LogWriter } from '@/server/log/writer';
import type { ModelColumn, Row } from '@/tests/sources/models/server';
import { cdcSite, db2Site, distributionSite, oracleSite, type Site } from '@/tests/sources/models/sites';

const ROUNDS = 5;
const TABLES = ['orders', 'payments'];
const { signal } = new AbortController();
const quiet = () => {};

interface Server {
  name: string;
  create(): Site;
  timestamp: Omit<ModelColumn, 'name'>;
  /** A canonical timestamp with three digits of fraction, as the server prints it. */
  print(timestamp: string): string;
}

/** With the sizes of a real server's logs and pieces. */
function sized<Made extends Site>(site: Made, settings: Partial<Made['model']>): Made {
  Object.assign(site.model, { batchRows: 2000 }, settings);
  return site;
}

const sqlServer = { timestamp: { type: 'datetime', scale: 3 }, print: (text: string) => text };
const SERVERS: Server[] = [
  {
    name: 'Oracle',
    create: () => sized(oracleSite(), { pieceLength: 4000, recordsPerLog: 100_000 }),
    timestamp: { type: 'TIMESTAMP(6)', scale: 6 },
    print: (text) => `${text}000000`,
  },
  { name: 'SQL Server CDC', create: () => sized(cdcSite(), {}), ...sqlServer },
  { name: 'SQL Server distribution', create: () => sized(distributionSite(), { pieceLength: 1024 }), ...sqlServer },
  {
    name: 'Db2',
    create: () => sized(db2Site(), { prunes: false }),
    timestamp: { type: 'TIMESTAMP', scale: 6 },
    print: (text) => `${text.replace(' ', '-').replaceAll(':', '.')}000`,
  },
];

const rowOf = (id: number) => ({
  id: `${id}`,
  customer: `${(id * 7919) % 1_000_000}`,
  status: id % 3 === 0 ? 'shipped' : 'open',
  note: id % 5 === 0 ? null : `Order ${id}, to be left at the side door before noon`,
  amount: `${id % 100_000}.25`,
  placed: `2030-01-02 03:04:${10 + (id % 50)}.${101 + 10 * (id % 89)}`,
});

const lineOf = (table: string, before?: object, after?: object) => JSON.stringify([table, before, after]);

/** Of every ten changes, six are inserts, three updates and one a delete. Returns their digest. */
function write({ model }: Site, server: Server, changes: number, perUow: number): string {
  const [digest, run] = [createHash('sha1'), model.application()];
  const printed = (row: ReturnType<typeof rowOf>): Row => ({ ...row, placed: server.print(row.placed) });
  for (let at = 0; at < changes; at++) {
    if (at % perUow === 0) run({ op: 'begin' });
    const step = perUow < 10 ? 0 : at % 10;
    const id = step < 6 ? at : at - 6;
    const [table, row] = [TABLES[id % 2]!, rowOf(id)];
    if (step < 6) run({ op: 'insert', table, rows: [printed(row)] });
    else run(step < 9 ? { op: 'update', table, id, set: { status: 'paid' } } : { op: 'delete', table, id });
    digest.update(
      step < 6 ? lineOf(table, undefined, row) : lineOf(table, row, step < 9 ? { ...row, status: 'paid' } : undefined),
    );
    if ((at + 1) % perUow === 0) run({ op: 'commit' });
  }
  return digest.digest('hex');
}

async function digestOf(folder: LogFolder): Promise<string> {
  const [digest, cursor] = [createHash('sha1'), new BlockCursor()];
  for await (const { bytes } of new LogReader(folder, { until: await findLogEnd(folder, 'closed'), signal })) {
    const image = (at: number) => (at === NO_ROW ? undefined : readImage(cursor.shape, bytes, at));
    for (cursor.open(bytes); cursor.next();) {
      if (isChange(cursor.kind)) digest.update(lineOf(cursor.shape.name, image(cursor.before), image(cursor.after)));
    }
  }
  return digest.digest('hex');
}

/** Registers the tables, writes the workload, and reads it once from the model, which is then let go. */
async function record(server: Server, perUow: number, changes: number) {
  const site = server.create();
  const { integer, text, decimal } = site.types;
  for (const name of TABLES) {
    site.createTable(name, [
      { name: 'id', ...integer },
      { name: 'customer', ...integer },
      { name: 'status', type: text, length: 10 },
      { name: 'note', type: text, length: 200 },
      { name: 'amount', type: decimal, precision: 12, scale: 2 },
      { name: 'placed', ...server.timestamp },
    ]);
  }
  const spec = { url: site.url, captureId: 'bench', images: 'both' } as const;
  const [source, selections] = [site.open(spec), TABLES.map((name) => ({ schema: site.schema, name }))];
  const { position: since } = await source.addTables(selections, quiet);
  const origin = await source.createReader(spec.captureId, quiet);
  const tables = (await source.describe(selections)).map(({ schema, name, tableId }) => ({
    schema,
    name,
    tableId,
    since,
  }));
  const expected = write(site, server, changes, perUow);
  const until = await source.currentPosition();
  const options = { readerId: spec.captureId, from: origin, tables, signal, onHealth: quiet };
  const recording = new Recording();
  for await (const { end } of site.open(spec, recording.record(site.model.connect)).stream(options)) {
    if (end && end.position >= until) break;
  }
  return { spec, options, until, recording, expected };
}

async function measure(bench: Bench, server: Server, perUow: number, changes: number): Promise<void> {
  const { spec, options, until, recording, expected } = await record(server, perUow, changes);
  const [site, origin] = [server.create(), options.from];
  const scratch = await createScratch('driver-sources');
  bench.onEnd(() => scratch.remove());

  /** From opening the source until the last change is fsynced. */
  async function log(name: string): Promise<number> {
    const folder = new LogFolder(join(scratch.path, name), spec.captureId);
    const events = { onDurable: quiet, onSealed: quiet, onShape: quiet, onFailure: quiet };
    const writer = await LogWriter.open(folder, { origin, fileSwitch: { bytes: 64 << 20, seconds: 3600 }, ...events });
    const seconds = await timeSeconds(async () => {
      for await (const block of site.open(spec, recording.replay()).stream(options)) {
        await writer.append(block);
        if (block.end && block.end.position >= until) break;
      }
      await writer.close();
    });
    if ((await digestOf(folder)) !== expected)
      throw new Error(`The log of ${server.name} differs from what was written.`);
    return seconds;
  }

  const times = [];
  for (let round = 0; round < ROUNDS; round++) times.push(await log(`${round}`));
  bench.report({
    name: `${server.name} into log files, ${perUow} a transaction`,
    value: changes / times.sort((a, b) => a - b)[ROUNDS >> 1]!,
    unit: 'changes/s',
    target: { atLeast: 300_000 },
    detail: `${changes} changes replayed from memory, without the driver; the median of ${ROUNDS}`,
  });
}

const suite: Suite = async (bench) => {
  for (const server of SERVERS.filter(({ name }) => bench.wants(name))) {
    await measure(bench, server, 10, 10 * bench.sized(12_000));
    await measure(bench, server, 1, bench.sized(60_000));
  }
};
export default suite;
