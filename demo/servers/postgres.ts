import { randomBytes } from 'node:crypto';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { createAuthority, type Authority } from './certificates';
import { Child, run, type ChildOptions } from './child';
import { freePort, loopback } from './free-port';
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

export class PostgresServer {
  readonly version: number;
  readonly dataDir: string;
  readonly #scratch: Scratch;
  #password = randomBytes(18).toString('base64url');
  #port = 0;
  #authority: Authority | undefined;
  #child: Child | undefined;

  private constructor(
    readonly binDir: string,
    scratch: Scratch,
  ) {
    this.version = majorVersionOf(join(binDir, 'postgres'));
    this.dataDir = join(scratch.path, 'data');
    this.#scratch = scratch;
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
    try {
      await createData(server);
      await server.#configure(options);
      await server.#startOnFreePort();
      return server;
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  get port(): number {
    return this.#port;
  }

  get tls(): Authority {
    if (!this.#authority) throw new Error('This server was started without `tls: true`.');
    return this.#authority;
  }

  /** The server's log since it last started. */
  get log(): string {
    return this.#child?.output ?? '';
  }

  url(database = 'postgres', user = superuser, password = user === superuser ? this.#password : undefined): string {
    const login = (password === undefined ? [user] : [user, password]).map(encodeURIComponent).join(':');
    return `postgres://${login}@${loopback}:${this.#port}/${encodeURIComponent(database)}`;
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

  /** Shuts down and keeps the data. After a `crash` there is no checkpoint, so the next start runs recovery. */
  async halt({ crash = false } = {}): Promise<void> {
    const child = this.#child;
    if (!child || (await child.stop(crash ? 'SIGQUIT' : 'SIGINT', 60_000))) return;
    throw child.failure('did not shut down, as when a replication client never confirms what it was sent');
  }

  /** Starts a halted server again, on the same port. */
  async resume(): Promise<void> {
    if (this.#child?.running) return;
    const args = ['-D', this.dataDir, '-p', String(this.#port)];
    const child = new Child(join(this.binDir, 'postgres'), args, this.#childOptions());
    this.#child = child;
    await child.waitUntil(async () => {
      const lines = (await readFile(join(this.dataDir, 'postmaster.pid'), 'utf8').catch(() => '')).split('\n');
      return Number(lines[0]) === child.pid && lines[7]?.trim() === 'ready';
    });
  }

  async restart(options?: { crash?: boolean }): Promise<void> {
    await this.halt(options);
    await this.resume();
  }

  /** Ends the server at once and removes its files. */
  async stop(): Promise<void> {
    await this.#child?.stop();
    await Promise.all([this.#scratch.remove(), this.#authority?.remove()]);
  }

  #childOptions(): ChildOptions {
    // A bare environment keeps the caller's PG* variables and locale out of the server.
    const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
    return { cwd: this.#scratch.path, env, account: serverAccount(), killSignal: 'SIGQUIT' };
  }

  async #createCluster(): Promise<void> {
    const passwordFile = await this.#scratch.write('password', this.#password);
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
    this.#authority = await createAuthority();
    const { certFile, keyFile } = await this.#authority.issueServerCertificate('localhost');
    const handOver = async (name: string, file: string) => this.#scratch.write(name, await readFile(file));
    return {
      ssl: 'on',
      ssl_ca_file: await handOver('ca.crt', this.#authority.caFile),
      ssl_cert_file: await handOver('server.crt', certFile),
      ssl_key_file: await handOver('server.key', keyFile),
    };
  }

  async #startOnFreePort(): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      this.#port = await freePort();
      try {
        return await this.resume();
      } catch (error) {
        if (attempt === 3 || !this.log.includes('Address already in use')) throw error;
      }
    }
  }
}

/** A new PostgreSQL cluster, ready for logical replication, in a scratch folder and on a free loopback port. */
export function startPostgres(options: PostgresOptions = {}): Promise<PostgresServer> {
  return PostgresServer.start(options);
}
