import { randomBytes } from 'node:crypto';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { Child, run, type ChildOptions } from './child';
import { DatabaseServer } from './database-server';
import { loopback } from './free-port';
import { majorVersionOf, type PostgresVersion } from './postgres-program';
import { getProgram } from './programs';
import { createScratch, type Scratch } from './scratch';
import { serverAccount } from './unprivileged';

export { postgresVersions, type PostgresVersion } from './postgres-program';

export interface PostgresOptions {
  /** 18 by default. Installed if it is not here. */
  version?: PostgresVersion;
  /** Runs these binaries, whatever their version. */
  binDir?: string;
  settings?: Record<string, string>;
  /** Offers TLS with a certificate for `localhost` from a private authority. */
  tls?: boolean;
  /** Lines for pg_hba.conf, put before those that let everyone in by SCRAM password. */
  hba?: string[];
  /** Turns fsync on, as benchmarks need. */
  durable?: boolean;
}

const superuser = 'postgres';

const defaultSettings = {
  listen_addresses: loopback,
  unix_socket_directories: '',
  wal_level: 'logical',
  max_replication_slots: '64',
  max_wal_senders: '64',
  max_connections: '200',
};

const defaultHba = [`host all all ${loopback}/32 scram-sha-256`, `host replication all ${loopback}/32 scram-sha-256`];

export class PostgresServer extends DatabaseServer {
  readonly version: number;
  #password = randomBytes(18).toString('base64url');

  private constructor(
    readonly binDir: string,
    scratch: Scratch,
  ) {
    super(scratch);
    this.version = majorVersionOf(join(binDir, 'postgres'));
  }

  static async start(options: PostgresOptions): Promise<PostgresServer> {
    const binDir = options.binDir ?? dirname(await getProgram(`postgres-${options.version ?? 18}`));
    return PostgresServer.#launch(binDir, options, (server) => server.#createCluster());
  }

  /** A copy of this server that follows it through a new physical slot. */
  startStandby(slot: string, options: PostgresOptions = {}): Promise<PostgresServer> {
    return PostgresServer.#launch(this.binDir, options, async (standby) => {
      standby.#password = this.#password;
      const follow = ['--dbname', this.url(), '--write-recovery-conf', '--create-slot', '--slot', slot];
      const args = ['--pgdata', standby.dataDir, ...follow, '--checkpoint', 'fast', '--no-sync', '--no-manifest'];
      await run(join(this.binDir, 'pg_basebackup'), args, standby.#childOptions());
    });
  }

  static async #launch(
    binDir: string,
    options: PostgresOptions,
    createData: (server: PostgresServer) => Promise<void>,
  ) {
    const server = new PostgresServer(binDir, await createScratch('postgres', serverAccount()));
    return server.launch(async () => {
      await createData(server);
      await server.#configure(options);
    });
  }

  url(database = 'postgres', user = superuser, password = user === superuser ? this.#password : undefined): string {
    return this.urlFor('postgres', database, user, password);
  }

  /** Runs SQL as the superuser on a connection of its own, and returns the last statement's rows. */
  async query<Row extends pg.QueryResultRow>(database: string, sql: string, values?: unknown[]): Promise<Row[]> {
    const client = new pg.Client({ connectionString: this.url(database), ssl: false });
    // A dropped connection also rejects the query.
    client.on('error', () => {});
    await client.connect();
    try {
      return [await client.query<Row>(sql, values)].flat().at(-1)?.rows ?? [];
    } finally {
      await client.end();
    }
  }

  async halt({ crash = false } = {}): Promise<void> {
    const child = this.child;
    if (!child || (await child.stop(crash ? 'SIGQUIT' : 'SIGINT', 60_000))) return;
    throw child.failure('did not shut down, as when a replication client never confirms what it was sent');
  }

  async resume(): Promise<void> {
    if (this.child?.running) return;
    const args = ['-D', this.dataDir, '-p', String(this.port)];
    const child = new Child(join(this.binDir, 'postgres'), args, this.#childOptions());
    this.child = child;
    await child.waitUntil(async () => {
      const lines = (await readFile(join(this.dataDir, 'postmaster.pid'), 'utf8').catch(() => '')).split('\n');
      return Number(lines[0]) === child.pid && lines[7]?.trim() === 'ready';
    });
  }

  #childOptions(): ChildOptions {
    // A bare environment keeps the caller's PG* variables and locale out of the server.
    const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
    return { cwd: this.scratch.path, env, account: serverAccount(), killSignal: 'SIGQUIT' };
  }

  async #createCluster(): Promise<void> {
    const passwordFile = await this.scratch.write('password', this.#password);
    const login = ['--username', superuser, '--pwfile', passwordFile, '--auth', 'scram-sha-256'];
    const args = ['--pgdata', this.dataDir, ...login, '--encoding', 'UTF8', '--no-locale', '--no-sync'];
    await run(join(this.binDir, 'initdb'), args, this.#childOptions());
  }

  async #configure({ settings, tls, hba = [], durable }: PostgresOptions): Promise<void> {
    const all = {
      ...defaultSettings,
      fsync: durable ? 'on' : 'off',
      ...(tls && (await this.#setUpTls())),
      ...settings,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name} = '${value.replace(/['\\]/g, '$&$&')}'\n`);
    await appendFile(join(this.dataDir, 'postgresql.conf'), lines.join(''));
    await writeFile(join(this.dataDir, 'pg_hba.conf'), [...hba, ...defaultHba, ''].join('\n'));
  }

  async #setUpTls(): Promise<Record<string, string>> {
    const { ca, cert, key } = await this.issueCertificate();
    return {
      ssl: 'on',
      ssl_ca_file: ca,
      ssl_cert_file: cert,
      ssl_key_file: key,
    };
  }
}

/** A new PostgreSQL cluster, ready for logical replication, in a scratch folder and on a free loopback port. */
export function startPostgres(options: PostgresOptions = {}): Promise<PostgresServer> {
  return PostgresServer.start(options);
}
