import type { IncomingMessage } from 'node:http';
import { Agent, type AgentOptions, request } from 'node:https';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { type Answer, BYTES_TYPE, GREETING_HEADER, type Peers, SILENCE_MS, TLS_OPTIONS } from './protocol';

const agents = new Map<string, Agent>();

function agentFor(key: string): Agent {
  const options: AgentOptions = {
    ...TLS_OPTIONS,
    keepAlive: true,
    // Closed before the server would, so that no call is sent on a connection that is just ending.
    timeout: SILENCE_MS,
    maxCachedSessions: 0,
    pskCallback: () => ({ identity: 'tailrace', psk: Buffer.from(key, 'hex') }),
    // A server without the key falls back on a certificate, and none will do.
    ca: [],
    checkServerIdentity: () => new Error('it offered a certificate in place of the key'),
  };
  return agents.get(key) ?? agents.set(key, new Agent(options)).get(key)!;
}

/** Calls the Listeners of other hosts. One that does not answer gives way to the next that has the same log folder. */
export class PeerClient {
  readonly #peers: Peers;
  #at = 0;

  constructor(peers: Peers) {
    this.#peers = peers;
  }

  get hostName(): string {
    return this.#peers.hosts[this.#at]!.name;
  }

  async call<Value>(name: string, args: unknown[], signal?: AbortSignal): Promise<Value> {
    const { hosts } = this.#peers;
    let answer: Answer | undefined;
    for (let tried = 1; !answer; tried++) {
      const at = this.#at;
      try {
        answer = await this.#send(hosts[at]!.address, name, args, signal);
      } catch (error) {
        if (signal?.aborted) throw error;
        if (tried >= hosts.length) throw unreachable(hosts[at]!, error);
        this.#at = (at + 1) % hosts.length;
      }
    }
    const { value, problem } = answer;
    if (problem) throw new TailraceError(problem.code, problem.message, problem.fix);
    return value as Value;
  }

  async #send(address: string, name: string, args: unknown[], signal?: AbortSignal): Promise<Answer> {
    const { key, greeting } = this.#peers;
    const headers = { [GREETING_HEADER]: encodeURIComponent(JSON.stringify(greeting)) };
    const options = { method: 'POST', agent: agentFor(key), headers, signal, timeout: SILENCE_MS };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(`https://${address}/${name}`, options, resolve);
      call.on('error', reject).on('timeout', () => call.destroy(new Error('it has gone silent')));
      call.end(JSON.stringify(args));
    });
    const parts: Buffer[] = [];
    for await (const part of response) parts.push(part as Buffer);
    const body = Buffer.concat(parts);
    return response.headers['content-type'] === BYTES_TYPE ? { value: body } : (JSON.parse(body.toString()) as Answer);
  }
}

function unreachable({ name, address }: Peers['hosts'][number], error: unknown): TailraceError {
  // This too is tried again, since something else may have got the address of a host that has died.
  if (/^(ERR_SSL_|EPROTO$)|CERT|UNABLE_TO_VERIFY/.test(codeOf(error) ?? '')) {
    return new TailraceError(
      'connection-failed',
      `The host ${name} at ${address} does not share this host's secret key.`,
      'Give every host the same TAILRACE_SECRET_KEY.',
    );
  }
  return new TailraceError(
    'connection-failed',
    `Cannot reach the host ${name} at ${address}: ${messageOf(error)}`,
    `Check that its Listener runs, and that its TAILRACE_HOST_ADDRESS and TAILRACE_HOST_PORT can be reached from here.`,
  );
}
