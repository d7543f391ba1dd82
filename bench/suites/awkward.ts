import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type AwkwardInput, awkwardInputs } from '@/bench/awkward-inputs';
import { openConsole, PASSWORD } from '@/bench/console-session';
import { Arrivals } from '@/bench/kafka-arrivals';
import { measureTailrace, timeSeconds } from '@/bench/measure';
import type { Bench, Suite } from '@/bench/suite';
import { Installation } from '@/demo/installation';
import { type KafkaServer, startKafka } from '@/demo/servers/kafka';
import { type PostgresServer, startPostgres } from '@/demo/servers/postgres';
import type { FileEntry } from '@/server/targets/files/manifest';

const READS = {
  page: ['/', '/registrations', '/workers/extraction/copy', '/changes'],
  'API call': ['/api/v1/workers', '/api/v1/registrations', '/api/v1/groups/shop/changes'],
};

async function timeInput(bench: Bench, postgres: PostgresServer, kafka: KafkaServer, input: AwkwardInput, id: number) {
  const [source, target, topic] = [`source${id}`, `target${id}`, `topic${id}`];
  for (const database of [source, target]) await postgres.query('postgres', `CREATE DATABASE ${database}`);
  for (const sql of [input.create, input.fill, 'ANALYZE']) await postgres.query(source, sql);
  if (input.existsInTarget) await postgres.query(target, input.create);
  const tailrace = await Installation.create({ TAILRACE_ADMIN_PASSWORD: PASSWORD });
  bench.onEnd(() => tailrace.remove());
  const folder = join(tailrace.scratch.path, 'files');
  const arrivals = await Arrivals.create(kafka.url, [topic]);
  const batch = { group: 'shop', mode: 'batch' };
  const config = await tailrace.configFile({
    connections: {
      shop: { url: postgres.url(source) },
      copy: { url: postgres.url(target) },
      files: { url: pathToFileURL(folder).href },
      kafka: { url: kafka.url },
    },
    groups: { shop: { connection: 'shop', tables: ['public.*'], mode: 'batch' } },
    extractions: { copy: { ...batch, target: 'copy' }, files: { ...batch, target: 'files', initialLoad: false } },
    publishers: { [topic]: { ...batch, target: 'kafka', topic, format: 'generic', compression: 'lz4' } },
  });
  const time = async (what: string, ...command: string[]) => {
    const { seconds, peakMegabytes } = await measureTailrace(tailrace, ...command);
    const detail = `${input.rows} rows, ${input.changes} changes; ${Math.round(peakMegabytes)} MB`;
    bench.report({ name: `${input.name}: ${what}`, value: seconds, unit: 's', detail });
  };

  await time('apply', 'apply', '-f', config);
  await time('load', 'extract', 'run', 'copy');
  await postgres.query(source, input.write);
  await time('Logger', 'logger', 'run', 'shop');
  await time('to PostgreSQL', 'extract', 'run', 'copy');
  await time('to files', 'extract', 'run', 'files');
  await time('to Kafka', 'publish', 'run', topic);
  // It exits with 1 if a row differs.
  await time('verify', 'verify', 'copy');
  await time('log dump', 'log', 'dump', 'shop');
  await arrivals.sample(input.changes);
  const manifest = await readFile(join(folder, 'files', '_manifests', '0000000001.json'), 'utf8');
  const written = (JSON.parse(manifest) as { files: FileEntry[] }).files.reduce((sum, { rows }) => sum + rows, 0);
  if (written !== input.changes) throw new Error(`The files hold ${written} of ${input.changes} changes.`);

  const { site, cookie, listener } = await openConsole(tailrace);
  for (const [kind, paths] of Object.entries(READS)) {
    const times: [ms: number, path: string][] = [];
    for (const path of paths) {
      const read = async () => {
        const response = await fetch(site + path, { headers: { cookie } });
        if (!response.ok) throw new Error(`${path} answered ${response.status}.`);
        await response.text();
      };
      await read();
      times.push([1000 * (await timeSeconds(read)), path]);
    }
    const [value, detail] = times.sort(([a], [b]) => b - a)[0]!;
    bench.report({ name: `${input.name}: slowest ${kind}`, value, unit: 'ms', detail });
  }
  await listener.stop();
}

/** Whole commands, pages and API calls, on inputs that the other suites lack. It has no targets. */
const suite: Suite = async (bench) => {
  const settings = { max_wal_size: '8GB', max_locks_per_transaction: '512' };
  const [postgres, kafka] = await Promise.all([
    startPostgres({ durable: true, settings }),
    startKafka({ tuned: true, settings: { 'message.max.bytes': '2097152' } }),
  ]);
  bench.onEnd(() => postgres.stop());
  bench.onEnd(() => kafka.stop());
  for (const [id, input] of awkwardInputs((count) => bench.sized(count)).entries())
    if (bench.wants(input.name)) await timeInput(bench, postgres, kafka, input, id);
};
export default suite;
