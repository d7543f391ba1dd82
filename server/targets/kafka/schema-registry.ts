import { decodeUrlPart } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';
import { type Credentials, parseHttpUrl, requestJson } from './http';

const QUOTED_CHARACTERS = 600;

/** A server with Confluent's Schema Registry API. */
export class SchemaRegistry {
  readonly #base: URL;
  readonly #credentials?: Credentials;
  readonly #signal: AbortSignal;
  readonly #prefixes = new Map<string, Buffer>();

  constructor(url: string, signal: AbortSignal) {
    const { username, password, origin, pathname } = parseHttpUrl(url, 'schemaRegistry');
    this.#base = new URL(origin + pathname.replace(/\/*$/, '/'));
    if (username) this.#credentials = { username: decodeUrlPart(username), password: decodeUrlPart(password) };
    this.#signal = signal;
  }

  /** Throws unless it answers as a registry, and takes the credentials. */
  async probe(): Promise<void> {
    const { status } = await this.#request('subjects?subjectPrefix=_tailrace_');
    if (status === 200 || status === 403) return;
    throw new TailraceError(
      'bad-config',
      `${this.#base.href} does not answer as a Schema Registry: HTTP ${status}.`,
      'Check the URL in `schemaRegistry`.',
    );
  }

  /** Registers the schema, and returns what precedes each message of it: a zero byte and the schema's id. */
  async prefixOf(subject: string, schema: unknown): Promise<Buffer> {
    const body = JSON.stringify({ schema: JSON.stringify(schema) });
    let prefix = this.#prefixes.get(subject + body);
    if (prefix) return prefix;
    const path = `subjects/${encodeURIComponent(subject)}`;
    const { status, answer } = await this.#request(`${path}/versions`, body);
    // An account that may only read can still use a schema that someone has registered for it.
    const { id } = status === 403 ? (await this.#request(path, body)).answer : answer;
    if (typeof id !== 'number') {
      const reason = typeof answer.message === 'string' ? answer.message.slice(0, QUOTED_CHARACTERS) : '';
      throw new TailraceError(
        'change-refused',
        `the Schema Registry refuses its schema for the subject ${subject} (HTTP ${status}). ${reason}`.trim(),
        status === 403
          ? 'Let the account write to the subject, or register what `tailrace schema` prints.'
          : "Change the subject's compatibility level, set `onShapeChange: keep`, or publish to another topic.",
      );
    }
    (prefix = Buffer.alloc(5)).writeInt32BE(id, 1);
    this.#prefixes.set(subject + body, prefix);
    return prefix;
  }

  async #request(path: string, body?: string) {
    const response = await requestJson({
      service: 'the Schema Registry',
      url: new URL(path, this.#base),
      credentials: this.#credentials,
      type: body && 'application/vnd.schemaregistry.v1+json',
      body,
      signal: this.#signal,
    });
    if (response.status !== 401) return response;
    throw new TailraceError(
      'login-refused',
      `The Schema Registry at ${this.#base.host} refuses the login.`,
      'Write `schemaRegistry` as https://user:password@host.',
    );
  }
}
