import { createHash, randomBytes, randomInt } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createConnection, type Connection } from 'mysql2/promise';
import { Child, run } from './child';
import { DatabaseServer } from './database-server';
import { loopback } from './free-port';
import { versionTextOf, type MysqlVersion } from './mysql-program';
import { addToCache, cached } from './program-cache';
import { getProgram } from './programs';
import { createScratch, type Scratch } from './scratch';
import { serverAccount } from './unprivileged';

export { mysqlVersions, type MysqlVersion } from './mysql-program';

export interface MysqlOptions {
  /** `mysql-8.4` by default. Installed if it is not here. */
  version?: MysqlVersion;
  /** Server options without their dashes, such as `{ 'local-infile': 'ON' }`. */
  settings?: Record<string, string>;
  /** Offers TLS with a certificate for `localhost` from a private authority. */
  tls?: boolean;
  /** Keeps the server's own fsync and size defaults, as benchmarks need. */
  durable?: boolean;
}

const superuser = 'root';
// A bare environment keeps the caller's MYSQL_* variables and locale out of the server.
const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };

const commonSettings = {
  'bind-address': loopback,
  'skip-name-resolve': 'ON',
  'log-bin': 'binlog',
  'relay-log': 'relay',
  'binlog-row-metadata': 'FULL',
  'max-connections': '300',
};
const quickSettings = { 'sync-binlog': '0', 'innodb-flush-log-at-trx-commit': '2', 'innodb-doublewrite': 'OFF' };

const flavors = {
  mysql: {
    settings: { mysqlx: 'OFF', 'gtid-mode': 'ON', 'enforce-gtid-consistency': 'ON', 'secure-file-priv': 'NULL' },
    small: { 'innodb-redo-log-capacity': '32M', 'innodb-doublewrite': 'OFF', 'auto-generate-certs': 'OFF' },
    quick: { 'performance-schema': 'OFF', 'innodb-flush-method': 'nosync' },
  },
  mariadb: {
    settings: { 'binlog-format': 'ROW', 'log-slave-updates': 'ON' },
    small: { 'innodb-log-file-size': '32M' },
    quick: {},
  },
};

const toArguments = (settings: Record<string, string>) =>
  Object.entries(settings).map(([name, value]) => `--${name}=${value}`);

/** An initialised data folder to copy, since making one takes seconds. */
async function template(executable: string, flavor: keyof typeof flavors): Promise<string> {
  const name = `${flavor}-data-${createHash('sha256').update(versionTextOf(executable)).digest('hex').slice(0, 12)}`;
  const folder =
    cached(name) ??
    (await addToCache(name, async (draft) => {
      const data = join(draft, 'data');
      const args = ['--no-defaults', `--datadir=${data}`, ...toArguments(flavors[flavor].small)];
      if (flavor === 'mysql') await run(executable, [...args, '--initialize-insecure', '--skip-log-bin'], { env });
      else await run('mariadb-install-db', [...args, '--skip-test-db', '--skip-name-resolve'], { env });
      // Each copy makes its own server UUID and keys.
      for (const file of ['auto.cnf', 'private_key.pem', 'public_key.pem']) await rm(join(data, file), { force: true });
    }));
  return join(folder, 'data');
}

export class MysqlServer extends DatabaseServer {
  readonly flavor: keyof typeof flavors;
  readonly #executable: string;
  readonly #password = randomBytes(12).toString('hex');
  #settings: Record<string, string> = {};

  private constructor(
    readonly version: MysqlVersion,
    executable: string,
    scratch: Scratch,
  ) {
    super(scratch);
    this.flavor = version.startsWith('mariadb') ? 'mariadb' : 'mysql';
    this.#executable = executable;
  }

  static async start(options: MysqlOptions): Promise<MysqlServer> {
    const version = options.version ?? 'mysql-8.4';
    const server = new MysqlServer(version, await getProgram(version), await createScratch('mysql', serverAccount()));
    return server.launch(async () => {
      await server.#copyTemplate();
      await server.#configure(options);
    });
  }

  get binDir(): string {
    return dirname(this.#executable);
  }

  url(database = '', user = superuser, password = user === superuser ? this.#password : undefined): string {
    return this.urlFor('mysql', database, user, password);
  }

  /** The superuser's connection, in UTC and utf8mb4. It takes several statements at once, and rounds no value. */
  async connect(database = ''): Promise<Connection> {
    const connection = await createConnection({
      host: loopback,
      port: this.port,
      user: superuser,
      password: this.#password,
      database,
      charset: 'utf8mb4',
      allowPublicKeyRetrieval: true,
      multipleStatements: true,
      supportBigNumbers: true,
      dateStrings: true,
      jsonStrings: true,
    });
    // A dropped connection also rejects the query.
    return connection.on('error', () => {});
  }

  /** Runs SQL as the superuser on a connection of its own, and returns the last statement's rows. */
  async query<Row>(database: string, sql: string, values?: unknown[]): Promise<Row[]> {
    const connection = await this.connect(database);
    try {
      const [results] = await connection.query(`DO 0; ${sql}`, values);
      const last: unknown = [results].flat().at(-1);
      return Array.isArray(last) ? (last as Row[]) : [];
    } finally {
      connection.destroy();
    }
  }

  /** Makes this server a replica of `primary` by GTID, from the start of its binlog. */
  async follow(primary: MysqlServer): Promise<void> {
    const login = [loopback, primary.port, superuser, primary.#password];
    const change =
      this.flavor === 'mysql'
        ? `CHANGE REPLICATION SOURCE TO SOURCE_HOST = ?, SOURCE_PORT = ?, SOURCE_USER = ?, SOURCE_PASSWORD = ?,
           SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1`
        : `CHANGE MASTER TO MASTER_HOST = ?, MASTER_PORT = ?, MASTER_USER = ?, MASTER_PASSWORD = ?,
           MASTER_USE_GTID = slave_pos`;
    await this.query('', `SET GLOBAL read_only = ON; ${change}; START REPLICA`, login);
  }

  /** Waits until this replica has applied everything that `primary` has committed. */
  async catchUp(primary: MysqlServer): Promise<void> {
    const [variable, wait] =
      this.flavor === 'mysql'
        ? ['gtid_executed', 'WAIT_FOR_EXECUTED_GTID_SET']
        : ['gtid_binlog_pos', 'MASTER_GTID_WAIT'];
    const [end] = await primary.query<{ gtids: string }>('', `SELECT @@GLOBAL.${variable} AS gtids`);
    const [result] = await this.query<{ late: number }>('', `SELECT ${wait}(?, 600) AS late`, [end!.gtids]);
    if (result!.late !== 0) throw new Error(`The replica did not catch up.\n${this.log}`);
  }

  async promote(): Promise<void> {
    await this.query('', 'STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF');
  }

  async halt({ crash = false } = {}): Promise<void> {
    await this.child?.stop(crash ? 'SIGKILL' : 'SIGTERM', 60_000);
  }

  async resume(): Promise<void> {
    if (this.child?.running) return;
    const args = ['--no-defaults', ...toArguments(this.#settings), `--port=${this.port}`];
    const child = new Child(this.#executable, args, { cwd: this.scratch.path, env, account: serverAccount() });
    this.child = child;
    await child.waitUntil(() => child.output.includes('ready for connections'));
  }

  async #copyTemplate(): Promise<void> {
    await run('cp', ['-R', await template(this.#executable, this.flavor), this.dataDir]);
    const account = serverAccount();
    if (account) await run('chown', ['-R', `${account.uid}:${account.gid}`, this.dataDir]);
  }

  async #configure({ settings, tls, durable }: MysqlOptions): Promise<void> {
    const flavor = flavors[this.flavor];
    const account = `${superuser}@'${loopback}'`;
    const setUp = [
      'SET sql_log_bin = 0',
      `DROP USER IF EXISTS ${account}`,
      `CREATE USER ${account} IDENTIFIED BY '${this.#password}'`,
      `GRANT ALL ON *.* TO ${account} WITH GRANT OPTION`,
    ];
    this.#settings = {
      ...commonSettings,
      ...flavor.settings,
      ...(!durable && { ...quickSettings, ...flavor.small, ...flavor.quick }),
      datadir: this.dataDir,
      tmpdir: this.scratch.path,
      socket: join(this.scratch.path, 'socket'),
      'server-id': String(randomInt(1, 2 ** 31)),
      'init-file': await this.scratch.write('set-up.sql', setUp.map((statement) => `${statement};\n`).join('')),
      ...(tls && (await this.#setUpTls())),
      ...settings,
    };
  }

  async #setUpTls(): Promise<Record<string, string>> {
    const { ca, cert, key } = await this.issueCertificate();
    return {
      'ssl-ca': ca,
      'ssl-cert': cert,
      'ssl-key': key,
    };
  }
}

/** A new MySQL or MariaDB server that logs full rows with GTIDs, in a scratch folder and on a free loopback port. */
export function startMysql(options: MysqlOptions = {}): Promise<MysqlServer> {
  return MysqlServer.start(options);
}
