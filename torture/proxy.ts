import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort, loopback } from '@/demo/servers/free-port';

export type Direction = 'requests' | 'replies';

/** One direction of one connection. */
class Lane {
  /** Set while it is held up. Null stands for the end of the stream. */
  waiting?: (Buffer | null)[];
  readonly #from: Socket;
  readonly #to: Socket;

  constructor(from: Socket, to: Socket) {
    [this.#from, this.#to] = [from, to];
    from.on('data', (bytes: Buffer) => this.#pass(bytes));
    from.on('close', () => this.#pass(null));
    from.on('error', () => undefined);
    for (const event of ['drain', 'close']) to.on(event, () => from.resume());
  }

  release(): void {
    const { waiting = [] } = this;
    this.waiting = undefined;
    for (const bytes of waiting) this.#pass(bytes);
  }

  #pass(bytes: Buffer | null): void {
    if (this.waiting) this.waiting.push(bytes);
    else if (bytes === null) this.#to.end();
    else if (this.#to.writable && !this.#to.write(bytes)) this.#from.pause();
  }
}

interface Link extends Record<Direction, Lane> {
  client: Socket;
  server: Socket;
}

/** Stands on a loopback port in front of one of the run's own servers, and holds up or cuts what passes. */
export class Proxy {
  /** The server's port. */
  upstream = 0;
  readonly #links = new Set<Link>();
  readonly #listener = createServer({ noDelay: true }, (client) => this.#accept(client));
  #held: Direction[] = [];
  #trigger?: { request: RegExp; direction: Direction };

  private constructor(readonly port: number) {}

  static async start(upstream = 0): Promise<Proxy> {
    const proxy = Object.assign(new Proxy(await freePort()), { upstream });
    await once(proxy.#listener.listen(proxy.port, loopback), 'listening');
    return proxy;
  }

  /** A server's URL, by way of this proxy. */
  route(url: string): string {
    return Object.assign(new URL(url), { port: this.port }).href;
  }

  /** Whether any data is being held up. */
  get holding(): boolean {
    return [...this.#links].some((link) => this.#held.some((direction) => link[direction].waiting?.some(Boolean)));
  }

  /** Applies to new connections too, until `release`. */
  hold(...directions: Direction[]): void {
    this.#held = directions;
    for (const link of this.#links) this.#holdLink(link);
  }

  /** Starts to hold as soon as a request matches, read as Latin-1. */
  holdAt(request: RegExp, direction: Direction): void {
    this.#trigger = { request, direction };
  }

  release(): void {
    [this.#held, this.#trigger] = [[], undefined];
    for (const link of this.#links) for (const lane of [link.requests, link.replies]) lane.release();
  }

  /** Resets every connection, loses what was held up, and returns how many there were. */
  cut(): number {
    const links = this.#dropClients();
    for (const { server } of links) server.destroy();
    return links.length;
  }

  /**
   * Resets the clients' side only, so that the server takes them for alive. The returned function delivers the requests
   * that were held up, and then ends those connections.
   */
  cutClients(): () => void {
    const links = this.#dropClients();
    return () => links.forEach(({ requests }) => requests.release());
  }

  close(): void {
    this.cut();
    this.#listener.close();
  }

  #dropClients(): Link[] {
    const links = [...this.#links];
    this.#links.clear();
    this.#held = [];
    // A socket that is already ending cannot be reset.
    for (const { client } of links) void (client.writable ? client.resetAndDestroy() : client.destroy());
    return links;
  }

  #accept(client: Socket): void {
    const server = connect({ host: loopback, port: this.upstream, noDelay: true });
    client.on('data', (bytes: Buffer) => {
      if (!this.#trigger?.request.test(bytes.toString('latin1'))) return;
      this.hold(this.#trigger.direction);
      this.#trigger = undefined;
    });
    const link = { client, server, requests: new Lane(client, server), replies: new Lane(server, client) };
    this.#links.add(link);
    this.#holdLink(link);
    for (const socket of [client, server])
      socket.on('close', () => client.closed && server.closed && this.#links.delete(link));
  }

  #holdLink(link: Link): void {
    for (const direction of this.#held) link[direction].waiting ??= [];
  }
}
