import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createAuthority, type Authority } from './certificates';
import { Child, run } from './child';
import { freePort, loopback } from './free-port';
import { propertiesText } from './java-program';
import { getProgram } from './programs';
import { createScratch, type Scratch } from './scratch';
import { serverAccount } from './unprivileged';

type Settings = Record<string, string | number | boolean>;

export interface KafkaOptions {
  /** Entries for server.properties. */
  settings?: Settings;
  /** Adds a listener with TLS and SASL, on which these users have these passwords and are bound by ACLs. */
  users?: Record<string, string>;
  /** Gives the JVM a larger heap and its optimizing compiler, which slows the start. */
  tuned?: boolean;
}

export interface KafkaBroker {
  id: number;
  /** host:port */
  address: string;
  readonly pid: number | undefined;
  readonly log: string;
  /** These keep the data and the port. */
  halt(options?: { crash?: boolean }): Promise<void>;
  resume(): Promise<void>;
}

export interface KafkaServer extends KafkaBroker {
  url: string;
  /** The listener for `users`. Its certificate is for `localhost`. */
  secure?: { port: number; caFile: string };
  addBroker(): Promise<KafkaBroker>;
  /** Runs one of Kafka's own tools, such as `consumer.ConsoleConsumer`, and returns its output. */
  tool(name: string, ...args: string[]): Promise<string>;
  stop(): Promise<void>;
}

const QUICK_JVM = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
const TUNED_JVM = ['-Xms1g', '-Xmx1g'];
const COMMON_JVM = ['-XX:-UsePerfData', '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
const READY = 'Kafka Server started';

async function secureSettings(users: Record<string, string>, authority: Authority, scratch: Scratch) {
  const { certFile, keyFile } = await authority.issueServerCertificate('localhost');
  const keystore = await scratch.write(
    'keystore.pem',
    Buffer.concat([await readFile(keyFile), await readFile(certFile)]),
  );
  const login = (module: string, options = '') => `org.apache.kafka.common.security.${module} required ${options};`;
  const passwords = Object.entries(users).map(([user, password]) => `user_${user}="${password}"`);
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keystore,
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
    'listener.name.secure.plain.sasl.jaas.config': login('plain.PlainLoginModule', passwords.join(' ')),
    'listener.name.secure.scram-sha-256.sasl.jaas.config': login('scram.ScramLoginModule'),
    'listener.name.secure.scram-sha-512.sasl.jaas.config': login('scram.ScramLoginModule'),
    // Kafka's own validator for tests, which takes unsigned tokens.
    'listener.name.secure.oauthbearer.sasl.jaas.config': login(
      'oauthbearer.OAuthBearerLoginModule',
      'unsecuredLoginStringClaim_sub="broker"',
    ),
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS',
  };
}

/** Starts an Apache Kafka broker that is its own controller. */
export async function startKafka({ settings, users, tuned }: KafkaOptions = {}): Promise<KafkaServer> {
  const libs = await getProgram('kafka');
  const java = await getProgram('java');
  const account = serverAccount();
  const scratch = await createScratch('kafka', account);
  const authority = users && (await createAuthority());
  const place = { cwd: scratch.path, account };
  const classPath = ['-cp', join(libs, '*')];
  const runClass = (...args: string[]) => run(java, [...QUICK_JVM, ...COMMON_JVM, ...classPath, ...args], place);
  // The format tool would take a leading dash for an option.
  const clusterId = `A${randomBytes(16).toString('base64url').slice(1)}`;
  const controller = `${loopback}:${await freePort()}`;
  const brokers: KafkaBroker[] = [];

  async function startBroker(listeners: string[], own: Settings, formatOptions: string[] = []): Promise<KafkaBroker> {
    const id = brokers.length + 1;
    const address = `${loopback}:${await freePort()}`;
    const all = [`PLAINTEXT://${address}`, ...listeners];
    const advertised = all.filter((listener) => !listener.startsWith('CONTROLLER'));
    const properties = propertiesText({
      'node.id': id,
      listeners: all.join(','),
      'advertised.listeners': advertised.join(',').replace(`SECURE://${loopback}`, 'SECURE://localhost'),
      'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL',
      'controller.listener.names': 'CONTROLLER',
      'controller.quorum.voters': `1@${controller}`,
      'log.dirs': join(scratch.path, `data-${id}`),
      'offsets.topic.replication.factor': 1,
      'offsets.topic.num.partitions': 1,
      'transaction.state.log.replication.factor': 1,
      'transaction.state.log.min.isr': 1,
      'transaction.state.log.num.partitions': 1,
      'group.initial.rebalance.delay.ms': 0,
      'log.cleaner.dedupe.buffer.size': 8 << 20,
      // A broker that crashed may register again only once its session has run out.
      'broker.heartbeat.interval.ms': 500,
      'broker.session.timeout.ms': 6000,
      ...own,
      ...settings,
    });
    const file = await scratch.write(`server-${id}.properties`, properties);
    await runClass('kafka.tools.StorageTool', 'format', '-t', clusterId, '-c', file, ...formatOptions);
    const jvm = [...(tuned ? TUNED_JVM : QUICK_JVM), ...COMMON_JVM];
    jvm.push('-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info');
    let child: Child | undefined;
    const broker: KafkaBroker = {
      id,
      address,
      get pid() {
        return child?.pid;
      },
      get log() {
        return child?.output ?? '';
      },
      halt: async ({ crash } = {}) => void (await child?.stop(crash ? 'SIGKILL' : 'SIGTERM')),
      async resume() {
        const started = (child = new Child(java, [...jvm, ...classPath, 'kafka.Kafka', file], place));
        await started.waitUntil(() => started.output.includes(READY), 110_000);
      },
    };
    brokers.push(broker);
    await broker.resume();
    return broker;
  }

  async function stop(): Promise<void> {
    await Promise.all(brokers.map((broker) => broker.halt({ crash: true })));
    await authority?.remove();
    await scratch.remove();
  }

  try {
    const secure = authority && { port: await freePort(), caFile: authority.caFile };
    const scram = Object.entries(users ?? {}).flatMap(([user, password]) =>
      [256, 512].flatMap((bits) => ['--add-scram', `SCRAM-SHA-${bits}=[name=${user},password="${password}"]`]),
    );
    const first = await startBroker(
      [`CONTROLLER://${controller}`, ...(secure ? [`SECURE://${loopback}:${secure.port}`] : [])],
      { 'process.roles': 'broker,controller', ...(authority && (await secureSettings(users, authority, scratch))) },
      scram,
    );
    return Object.assign(first, {
      url: `kafka://${first.address}`,
      secure,
      addBroker: () => startBroker([], { 'process.roles': 'broker' }),
      tool: (name: string, ...args: string[]) =>
        runClass(`org.apache.kafka.tools.${name}`, '--bootstrap-server', first.address, ...args),
      stop,
    });
  } catch (error) {
    await stop();
    throw error;
  }
}
