import avro from 'avsc';
import { Arrivals, timeDebezium } from '@/bench/kafka-arrivals';
import { watchUsage } from '@/bench/measure';
import { MysqlGroup } from '@/bench/mysql-group';
import { bulk, startBenchMysql } from '@/bench/mysql-workloads';
import { memoryResult, type Suite } from '@/bench/suite';
import { type DebeziumOptions, mysqlConnector, startDebezium } from '@/demo/servers/debezium';
import { startKafka } from '@/demo/servers/kafka';

type Row = Record<string, string | number>;

/** Columns that both formats spell alike. */
const describeRow = (row: Row) =>
  ['id', 'account', 'reference', 'name', 'note', 'score'].map((name) => row[name]).join();

/** Debezium reads a backlog only from an offset that an earlier run has stored. */
async function positionDebezium(options: DebeziumOptions): Promise<DebeziumOptions> {
  const debezium = await startDebezium(options);
  try {
    await debezium.streaming();
    return { ...options, state: await debezium.finish() };
  } finally {
    await debezium.stop();
  }
}

async function timeTailrace({ tailrace }: MysqlGroup, arrivals: Arrivals, messages: number) {
  const runs = [tailrace.spawn(['logger', 'run', 'source']), tailrace.spawn(['publish', 'run', 'ours'])];
  const watches = runs.map(({ pid }) => watchUsage(pid));
  const failed = Promise.race(runs.map(({ ended }) => ended)).then(({ stderr }) => {
    throw new Error(`Tailrace ended early.\n${stderr}`);
  });
  const arrival = await arrivals.watch(messages, failed);
  const usages = watches.map((stop) => stop());
  await Promise.all(runs.map((run) => run.stop()));
  return { ...arrival, usages };
}

const suite: Suite = async (bench) => {
  const changes = bench.sized(1_000_000);
  const [mysql, kafka] = await Promise.all([startBenchMysql(bench), startKafka({ tuned: true })]);
  bench.onEnd(() => kafka.stop());
  const group = await MysqlGroup.create(bench, mysql, bulk, {
    connections: { kafka: { url: kafka.url } },
    publishers: { ours: { group: 'source', target: 'kafka', topic: 'ours.{table}' } },
  });
  const connectors = [mysqlConnector(mysql.url(group.database), 'peer')];
  const debezium = await positionDebezium({ broker: kafka.address, tuning: 'throughput', connectors });
  await group.writeBacklog(changes);

  const peerTopic = await Arrivals.create(kafka.url, ['peer.bulk.bulk']);
  const peer = await timeDebezium(debezium, peerTopic, changes);
  const [peerSample = []] = await peerTopic.sample(changes);
  const ourTopic = await Arrivals.create(kafka.url, ['ours.bulk']);
  const ours = await timeTailrace(group, ourTopic, changes);
  const [ourSample = []] = await ourTopic.sample(changes);

  const type = avro.Type.forSchema(JSON.parse(await group.tailrace.run('schema', 'ours', 'bulk.bulk')) as avro.Schema);
  for (const [at, { value }] of ourSample.entries()) {
    const row = describeRow(type.fromBuffer(value!) as Row);
    const expected = describeRow((JSON.parse(String(peerSample[at]!.value)) as { after: Row }).after);
    if (row !== expected) throw new Error(`A sample differs: ${row} against ${expected}.`);
  }

  const name = 'MySQL backlog to Kafka';
  const cpuSeconds = ours.usages.reduce((sum, usage) => sum + usage.cpuSeconds, 0);
  bench.report({
    name: `${name}: speed against Debezium`,
    value: peer.seconds / ours.seconds,
    unit: 'x',
    target: { atLeast: 4 },
    detail:
      `${changes} changes in ${ours.seconds.toFixed(1)} s against ${peer.seconds.toFixed(1)} s; ` +
      `CPU ${cpuSeconds.toFixed(1)} s against ${peer.usage.cpuSeconds.toFixed(1)} s`,
  });
  bench.report({
    name: `${name}: warm rate against Debezium`,
    value: ours.warmRate / peer.warmRate,
    unit: 'x',
    target: { atLeast: 3 },
    detail: `${Math.round(ours.warmRate)} a second against ${Math.round(peer.warmRate)}`,
  });
  bench.report(
    memoryResult(
      name,
      Math.max(...ours.usages.map((usage) => usage.childPeakMegabytes)),
      `the larger worker; Debezium took ${Math.round(peer.usage.peakMegabytes)} MB`,
    ),
  );
};
export default suite;
