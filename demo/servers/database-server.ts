import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createAuthority, type Authority } from './certificates';
import type { Child } from './child';
import { freePort, loopback } from './free-port';
import type { Scratch } from './scratch';

const PORT_ATTEMPTS = 3;

/** A database server in a scratch folder and on a free loopback port, which can be halted and started again. */
export abstract class DatabaseServer {
  readonly dataDir: string;
  protected child: Child | undefined;
  #port = 0;
  #authority: Authority | undefined;

  protected constructor(protected readonly scratch: Scratch) {
    this.dataDir = join(scratch.path, 'data');
  }

  /** Shuts down and keeps the data. After a `crash`, the next start runs recovery. */
  abstract halt(options?: { crash?: boolean }): Promise<void>;

  /** Starts a halted server again, on the same port. */
  abstract resume(): Promise<void>;

  get port(): number {
    return this.#port;
  }

  get tls(): Authority {
    if (!this.#authority) throw new Error('This server was started without `tls: true`.');
    return this.#authority;
  }

  /** The server's log since it last started. */
  get log(): string {
    return this.child?.output ?? '';
  }

  async restart(options?: { crash?: boolean }): Promise<void> {
    await this.halt(options);
    await this.resume();
  }

  /** Ends the server at once and removes its files. */
  async stop(): Promise<void> {
    await this.child?.stop();
    await Promise.all([this.scratch.remove(), this.#authority?.remove()]);
  }

  /** Starts for the first time, after `setUp` has made its files. Leaves nothing behind if either fails. */
  protected async launch(setUp: () => Promise<void>): Promise<this> {
    try {
      await setUp();
      await this.#startOnFreePort();
      return this;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** Files that the server's account can read, for `localhost`. */
  protected async issueCertificate(): Promise<{ ca: string; cert: string; key: string }> {
    this.#authority = await createAuthority();
    const { certFile, keyFile } = await this.#authority.issueServerCertificate('localhost');
    const handOver = async (name: string, file: string) => this.scratch.write(name, await readFile(file));
    return {
      ca: await handOver('ca.crt', this.#authority.caFile),
      cert: await handOver('server.crt', certFile),
      key: await handOver('server.key', keyFile),
    };
  }

  protected urlFor(scheme: string, database: string, user: string, password?: string): string {
    const login = (password === undefined ? [user] : [user, password]).map(encodeURIComponent).join(':');
    return `${scheme}://${login}@${loopback}:${this.#port}/${encodeURIComponent(database)}`;
  }

  async #startOnFreePort(): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      this.#port = await freePort();
      try {
        return await this.resume();
      } catch (error) {
        if (attempt === PORT_ATTEMPTS || !this.log.includes('Address already in use')) throw error;
      }
    }
  }
}
