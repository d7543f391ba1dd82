import { TailraceError } from '@/server/errors';

interface Closable {
  readonly lost: unknown;
  connect(): Promise<this>;
  close(): Promise<void>;
}

/** The sessions of one source or target, so that closing it ends them all. */
export abstract class SessionSetOf<Session extends Closable, Options extends { settings?: Record<string, string> }> {
  readonly #open = new Set<Session>();
  #shared?: Promise<Session>;
  #closed = false;

  constructor(
    readonly url: string,
    readonly settings: Record<string, string> = {},
  ) {}

  protected abstract create(options: Partial<Options>): Session;

  async open(options: Partial<Options> = {}): Promise<Session> {
    if (this.#closed) throw new TailraceError('connection-failed', 'The connection was closed.');
    for (const session of this.#open) if (session.lost) this.#open.delete(session);
    const session = this.create({ ...options, settings: { ...this.settings, ...options.settings } });
    this.#open.add(session);
    return session.connect();
  }

  /** Runs `work` on a session of its own. */
  async using<Result>(options: Options, work: (session: Session) => Promise<Result>): Promise<Result> {
    const session = await this.open(options);
    try {
      return await work(session);
    } finally {
      await session.close();
    }
  }

  /** One session for short queries outside any transaction, opened again if it was lost. */
  shared(): Promise<Session> {
    return (this.#shared = Promise.resolve(this.#shared).then(
      (session) => (session && !session.lost ? session : this.open()),
      () => this.open(),
    ));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#open].map((session) => session.close()));
  }
}
