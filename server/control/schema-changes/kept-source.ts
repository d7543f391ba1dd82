import { isDeepStrictEqual } from 'node:util';
import { openSource } from '@/server/sources';
import type { Source, SourceSpec } from '@/server/sources/source';

/** After a switchover the same address is another server, so a connection serves only this long. */
const KEPT_MS = 60_000;
/** Beside work that takes longer, a login costs little. */
const BRIEF_MS = 2000;
/** A server that has vanished meanwhile would keep a query waiting for many minutes. */
const SILENCE_MS = 10_000;

/** Stays connected after a brief use, since logging in costs both ends more than a question does. */
export class KeptSource {
  #kept?: { spec: SourceSpec; source: Source; untilMs: number };
  #closed = false;

  /** Runs `work` on a new connection. One at a time. */
  async afresh(spec: SourceSpec, work: (source: Source) => Promise<void>): Promise<void> {
    await this.#drop();
    const source = await openSource(spec);
    const startedMs = Date.now();
    try {
      await work(source);
      if (!this.#closed && Date.now() - startedMs < BRIEF_MS)
        this.#kept = { spec, source, untilMs: startedMs + KEPT_MS };
    } finally {
      if (!this.#kept) await source.close();
    }
  }

  /** Whether the kept connection says yes. False if there is none, or it fails. */
  async confirms(spec: SourceSpec, question: (source: Source) => Promise<boolean>): Promise<boolean> {
    const kept = this.#kept;
    if (!kept || Date.now() >= kept.untilMs || !isDeepStrictEqual(kept.spec, spec)) return false;
    const timer = setTimeout(() => void this.#drop(), SILENCE_MS);
    return question(kept.source)
      .catch(() => false)
      .finally(() => clearTimeout(timer));
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#drop();
  }

  async #drop(): Promise<void> {
    const source = this.#kept?.source;
    this.#kept = undefined;
    await source?.close().catch(() => undefined);
  }
}
