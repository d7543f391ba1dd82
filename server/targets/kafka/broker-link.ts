import { createRequire } from 'node:module';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { writeUint32 } from '@/server/changes/byte-writer';
import { isCertificateError, TLS_FIX } from '@/server/databases/tls';
import { messageOf, TailraceError } from '@/server/errors';
import type { Address, KafkaConnection } from './connection-url';
import type { ProduceAnswer, Requests } from './protocol';

/* All that we use of kafkajs is in this file. These are its internals, so its version is pinned. */

interface Codec {
  request: object;
  response: { decode(payload: Buffer): Promise<unknown> };
}

interface Connection {
  socket: Socket;
  authenticate(): Promise<void>;
  failIfNotConnected(): void;
  nextCorrelationId(): number;
  requestQueue: {
    pending: unknown[];
    push(request: object): void;
    maybeThrottle(ms: number): void;
    scheduleCheckPendingRequests(): void;
    destroy(): void;
  };
}

interface Broker {
  connect(): Promise<void>;
  lookupRequest(key: number, definition: unknown): (args: object) => Codec;
  connectionPool: { pool: Connection[]; send(request: object): Promise<unknown> };
}

const kafkajs = <Module>(path: string) => createRequire(import.meta.url)(`kafkajs/src/${path}`) as Module;
const Broker = kafkajs<new (options: object) => Broker>('broker');
const ConnectionPool = kafkajs<new (options: object) => object>('network/connectionPool');
const { requests } = kafkajs<{ requests: Record<string, unknown> }>('protocol/requests');
const apiKeys = kafkajs<Record<keyof Requests | 'Produce', number>>('protocol/requests/apiKeys');
const produceAnswer = kafkajs<Codec['response']>('protocol/requests/produce/v7/response');
const { errorCodes } = kafkajs<{ errorCodes: ProtocolError[] }>('protocol/error');

interface ProtocolError {
  code: number;
  type: string;
  message: string;
  retriable: boolean;
}

export function describeCode(code: number): ProtocolError {
  const unknown = { code, type: `error ${code}`, message: 'The broker gave no reason', retriable: false };
  return errorCodes.find((known) => known.code === code) ?? unknown;
}

const ignore = () => undefined;
const logger = { namespace: () => logger, debug: ignore, info: ignore, warn: ignore, error: ignore };
const CLIENT_ID = 'tailrace';
const CONNECT_TIMEOUT_MS = 10_000;
/** Longer than any time that we let the broker take. */
const REQUEST_TIMEOUT_MS = 40_000;
const PRODUCE_VERSION = 7;

/** One connection to one broker. After any failure it is `broken` for good. */
export class BrokerLink {
  broken?: TailraceError;
  readonly #name: string;
  readonly #settings: KafkaConnection;
  readonly #broker: Broker;
  readonly #connection: Connection;
  readonly #waiting = new Set<(error: Error) => void>();
  #socket?: Socket;
  #connected?: Promise<void>;
  #established = false;

  constructor({ host, port }: Address, settings: KafkaConnection) {
    this.#name = `${host}:${port}`;
    this.#settings = settings;
    const connectionPool = new ConnectionPool({
      host,
      port,
      logger,
      clientId: CLIENT_ID,
      sasl: settings.sasl,
      connectionTimeout: CONNECT_TIMEOUT_MS,
      requestTimeout: REQUEST_TIMEOUT_MS,
      // kafkajs would poll for this ten times a second.
      enforceRequestTimeout: false,
      socketFactory: ({ onConnect }: { onConnect: () => void }) => this.#openSocket({ host, port }, onConnect),
    });
    this.#broker = new Broker({ connectionPool, logger });
    const { pool } = this.#broker.connectionPool;
    // Fetches have a second connection so that long polls hold nothing up, and we make none.
    this.#connection = pool[1] = pool[0]!;
    // With nothing pending, the queue would arm a timer with a negative delay, over and over.
    const queue = this.#connection.requestQueue;
    const schedule = queue.scheduleCheckPendingRequests.bind(queue);
    queue.scheduleCheckPendingRequests = () => void (queue.pending.length > 0 && !this.broken && schedule());
  }

  connect(): Promise<void> {
    return (this.#connected ??= this.#guard(CONNECT_TIMEOUT_MS, async () => {
      await this.#broker.connect();
      this.#established = true;
    }));
  }

  /** The answer's error codes are the caller's to check. */
  call<Name extends keyof Requests>(name: Name, args: Requests[Name][0]): Promise<Requests[Name][1]> {
    return this.#guard(REQUEST_TIMEOUT_MS, async () => {
      const { request, response } = this.#broker.lookupRequest(apiKeys[name], requests[name])(args);
      const unchecked = { ...response, parse: (answer: unknown) => answer };
      return (await this.#broker.connectionPool.send({ request, response: unchecked })) as Requests[Name][1];
    });
  }

  /** Sends a Produce request without copying its body, which must stay as it is until this settles. */
  produce(body: Uint8Array[]): Promise<ProduceAnswer> {
    return this.#guard(REQUEST_TIMEOUT_MS, async () => {
      const connection = this.#connection;
      await connection.authenticate();
      connection.failIfNotConnected();
      const correlationId = connection.nextCorrelationId();
      const header = Buffer.alloc(14 + CLIENT_ID.length);
      writeUint32(
        header,
        0,
        body.reduce((sum, part) => sum + part.length, header.length - 4),
      );
      header.writeInt16BE(apiKeys.Produce, 4);
      header.writeInt16BE(PRODUCE_VERSION, 6);
      header.writeInt32BE(correlationId, 8);
      header.write(CLIENT_ID, header.writeInt16BE(CLIENT_ID.length, 12));
      const sendRequest = () => {
        connection.socket.cork();
        for (const part of [header, ...body]) connection.socket.write(part);
        connection.socket.uncork();
      };
      const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
        const entry = { apiKey: apiKeys.Produce, apiName: 'Produce', correlationId, resolve, reject };
        connection.requestQueue.push({ entry, expectResponse: true, sendRequest });
      });
      const answer = (await produceAnswer.decode(payload)) as ProduceAnswer & { clientSideThrottleTime: number };
      connection.requestQueue.maybeThrottle(answer.clientSideThrottleTime);
      return answer;
    });
  }

  /** Fails whatever is running. */
  destroy(cause: unknown): void {
    this.broken ??= this.#explain(cause);
    this.#socket?.destroy();
    this.#connection.requestQueue.destroy();
    for (const reject of this.#waiting) reject(this.broken);
  }

  #guard<Result>(timeoutMs: number, work: () => Promise<Result>): Promise<Result> {
    if (this.broken) return Promise.reject(this.broken);
    let fail!: (error: Error) => void;
    const timer = setTimeout(() => this.destroy(new Error(`no answer in ${timeoutMs / 1000} s`)), timeoutMs);
    return new Promise<Result>((resolve, reject) => {
      this.#waiting.add((fail = reject));
      work().then(resolve, (error) => this.destroy(error));
    }).finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(fail);
    });
  }

  #openSocket({ host, port }: Address, onConnect: () => void): Socket {
    // kafkajs would connect again by itself, and skip the handshake.
    if (this.#socket) throw new Error('the broker closed the connection');
    const { ssl } = this.#settings;
    const socket = (this.#socket = ssl
      ? connectTls({ host, port, ...(!isIP(host) && { servername: host }), ...ssl }, onConnect)
      : connect({ host, port }, onConnect));
    socket.setNoDelay(true).setKeepAlive(true, 15_000);
    socket.on('error', (error) => {
      this.destroy(error);
    });
    // A refused login is answered and then closed: the answer must be read first.
    return socket.on('close', () => setImmediate(() => this.destroy(new Error('the broker closed the connection'))));
  }

  #explain(cause: unknown): TailraceError {
    if (cause instanceof TailraceError) return cause;
    const { name, type } = cause as Error & { type?: string };
    const reason = `Kafka at ${this.#name}: ${messageOf(cause)}`;
    if (isCertificateError(cause)) return new TailraceError('login-refused', `Cannot trust ${reason}`, TLS_FIX);
    if ((name === 'KafkaJSSASLAuthenticationError' || type?.includes('SASL')) && !/connect/i.test(messageOf(cause))) {
      const fix = "Check the URL's user and password, and name the listener's mechanism, as in ?sasl=plain.";
      return new TailraceError('login-refused', `Cannot log in to ${reason}`, fix);
    }
    if (this.#established && this.#settings.sasl) return new TailraceError('connection-failed', `Lost ${reason}`);
    return new TailraceError(
      'connection-failed',
      `Cannot reach ${reason}`,
      'Check that the broker runs, and that the URL matches its listener: sslmode for TLS, and a user for SASL.',
    );
  }
}
