import { createReadStream } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { crc32 } from 'node:zlib';
import avro from 'avsc';
import { startKafka } from '@/demo/servers/kafka';
import type { PostgresServer } from '@/demo/servers/postgres';
import { readRow } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import type { FileEntry } from '@/server/targets/files/manifest';
import { measureTailrace } from '@/bench/measure';
import { type Backlog, oneTransaction, PostgresGroup, startQuietPostgres } from '@/bench/postgres-group';
import { bulk, oltp } from '@/bench/postgres-workloads';
import { forEachLogged, runLogger } from '@/bench/logged-changes';
import { type Bench, memoryResult, type Suite } from '@/bench/suite';

const FORMATS = ['avro', 'jsonl', 'csv'];
type Row = Record<string, string | number | null | undefined>;

/** A running checksum of a table's integer and text columns, which read the same in every format. */
interface TableDigest {
  columns: string[];
  checksum: number;
}

const fold = (checksum: number, values: Row[string][]) => crc32(`${values.join()}\n`, checksum);

async function digestLog(group: PostgresGroup): Promise<Map<string, TableDigest>> {
  const tables = new Map<string, TableDigest & { kept: number[] }>();
  await forEachLogged(group.tailrace, ({ shape, bytes, after }) => {
    let table = tables.get(qualifiedName(shape));
    if (!table) {
      const kept = [...shape.columns.keys()].filter((at) => ['integer', 'text'].includes(shape.columns[at]!.type.kind));
      table = { kept, columns: kept.map((at) => shape.columns[at]!.name), checksum: 0 };
      tables.set(qualifiedName(shape), table);
    }
    const values = readRow(bytes, after);
    table.checksum = fold(
      table.checksum,
      table.kept.map((at) => values[at]),
    );
  });
  return tables;
}

async function* readRows(path: string): AsyncGenerator<Row, void> {
  if (path.endsWith('.avro')) return yield* avro.createFileDecoder(path) as AsyncIterable<Row, void>;
  let names: string[] | undefined;
  for await (const line of createInterface(createReadStream(path))) {
    // No value of these workloads holds a comma, a quote or a line break.
    const fields = path.endsWith('.csv') && line.replaceAll('"', '').split(',');
    if (!fields) yield JSON.parse(line) as Row;
    else if (names) yield Object.fromEntries(names.map((name, at) => [name, fields[at]]));
    else names = fields;
  }
}

async function requireDelivered(folder: string, expected: Map<string, TableDigest>): Promise<void> {
  const manifest = await readFile(join(folder, '_manifests', '0000000001.json'), 'utf8');
  const { files } = JSON.parse(manifest) as { files: FileEntry[] };
  for (const [table, { columns, checksum }] of expected) {
    let found = 0;
    for (const { path } of files.filter((file) => file.table === table)) {
      for await (const row of readRows(join(folder, path)))
        found = fold(
          found,
          columns.map((name) => row[name]),
        );
    }
    if (found !== checksum) throw new Error(`The files of ${table} in ${folder} differ from the log.`);
  }
  await rm(folder, { recursive: true });
}

/** Without `kafkaUrl` there is no peer, and only memory is reported. */
async function measure(
  bench: Bench,
  server: PostgresServer,
  backlog: Backlog,
  changes: number,
  formats: string[],
  kafkaUrl?: string,
) {
  const application = { group: 'source', mode: 'batch', initialLoad: false };
  const group = await PostgresGroup.create(bench, server, backlog, changes, (folder) => ({
    connections: { out: { url: pathToFileURL(folder).href }, ...(kafkaUrl && { kafka: { url: kafkaUrl } }) },
    extractions: Object.fromEntries(formats.map((format) => [format, { ...application, target: 'out', format }])),
    publishers: kafkaUrl && { [backlog.name]: { ...application, target: 'kafka' } },
  }));
  await runLogger(group.tailrace);
  const expected = await digestLog(group);
  const peer = kafkaUrl && (await measureTailrace(group.tailrace, 'publish', 'run', backlog.name));
  for (const format of formats) {
    const ours = await measureTailrace(group.tailrace, 'extract', 'run', format);
    await requireDelivered(join(group.tailrace.scratch.path, format), expected);
    const name = `Log files to ${format}, ${backlog.name}`;
    const took = `${changes} changes in ${ours.seconds.toFixed(1)} s`;
    if (peer) {
      const detail = `${took} against ${peer.seconds.toFixed(1)} s`;
      bench.report({
        name: `${name}: speed against the Publisher`,
        value: peer.seconds / ours.seconds,
        unit: 'x',
        target: { atLeast: 1 },
        detail,
      });
    }
    bench.report(memoryResult(name, ours.childPeakMegabytes, took));
  }
}

const suite: Suite = async (bench) => {
  const server = await startQuietPostgres(bench);
  const backlogs = [bulk, oltp].filter(({ name }) => bench.wants(name));
  if (backlogs.length > 0) {
    const kafka = await startKafka({ tuned: true });
    bench.onEnd(() => kafka.stop());
    for (const backlog of backlogs) await measure(bench, server, backlog, 4 * bench.sized(250_000), FORMATS, kafka.url);
  }
  if (bench.wants(oneTransaction.name)) await measure(bench, server, oneTransaction, bench.sized(10_000_000), ['avro']);
};
export default suite;
