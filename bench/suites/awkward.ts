import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type AwkwardInput, awkwardInputs } from '@/bench/awkward-inputs';
import { type AwkwardSource, awkwardSources } from '@/bench/awkward-sources';
import { openConsole, PASSWORD } from '@/bench/console-session';
import { Arrivals } from '@/bench/kafka-arrivals';
import { measureTailrace, timeSeconds } from '@/bench/measure';
import type { Bench, Suite } from '@/bench/suite';
import { Installation } from '@/demo/installation';
import { type KafkaServer, startKafka } from '@/demo/servers/kafka';
import type { FileEntry } from '@/server/targets/files/manifest';

const READS = {
  page: ['/', '/registrations', '/workers/extraction/copy', '/changes'],
  'API call': ['/api/v1/workers', '/api/v1/registrations', '/api/v1/groups/shop/changes'],
};

async function timeInput(bench: Bench, server: AwkwardSource, kafka: KafkaServer, input: AwkwardInput, id: number) {
  const [source, target, topic] = [`source${id}`, `target${id}`, `topic${id}`];
  for (const database of [source, target]) await server.run(`CREATE DATABASE ${database}`);
  for (const sql of [input.create, input.fill]) await server.run(sql, source);
  if (input.existsInTarget) await server.run(input.create, target);
  const tailrace = await Installation.create({ TAILRACE_ADMIN_PASSWORD: PASSWORD, TAILRACE_BACKUP_PASSWORD: PASSWORD });
  bench.onEnd(() => tailrace.remove());
  const folder = join(tailrace.scratch.path, 'files');
  const arrivals = await Arrivals.create(kafka.url, [topic]);
  const batch = { group: 'shop', mode: 'batch' };
  const config = await tailrace.configFile({
    connections: {
      shop: { url: server.url(source) },
      copy: { url: server.url(target) },
      files: { url: pathToFileURL(folder).href },
      kafka: { url: kafka.url },
    },
    groups: { shop: { connection: 'shop', tables: [server.everyTable(source)], mode: 'batch' } },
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
  await server.run(input.write, source);
  await time('Logger', 'logger', 'run', 'shop');
  await time('to its own kind', 'extract', 'run', 'copy');
  await time('to files', 'extract', 'run', 'files');
  await time('to Kafka', 'publish', 'run', topic);
  // It exits with 1 if a row differs.
  await time('verify', 'verify', 'copy');
  await time('log dump', 'log', 'dump', 'shop');
  await time('cdct rebuild', 'cdct', 'rebuild', 'shop');
  await time('doctor', 'doctor');
  await time('backup', 'backup', join(tailrace.scratch.path, 'backup'));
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
  const kafka = await startKafka({ tuned: true, settings: { 'message.max.bytes': '4194304' } });
  bench.onEnd(() => kafka.stop());
  let id = 0;
  for (const [source, start] of Object.entries(awkwardSources)) {
    const server = await start(bench);
    for (const input of awkwardInputs(server, (count) => bench.sized(count))) {
      const name = `${source}, ${input.name}`;
      if (bench.wants(name)) await timeInput(bench, server, kafka, { ...input, name }, id++);
    }
  }
};
export default suite;
