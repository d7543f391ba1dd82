import type { Checkpoint } from '@/server/changes/token';
import { requireGroup } from '@/server/control/groups';
import { fromJson, type Group, metadata } from '@/server/control/metadata';
import type { WorkerStatus } from '@/server/control/status';
import { type WorkerId, workerKey } from '@/server/control/workers/identity';
import { openSource } from '@/server/sources';
import type { SourceHealth } from '@/server/sources/source';

const INTERVAL_MS = 60_000;
const TIMEOUT_MS = 30_000;

interface Answer {
  askedMs: number;
  health?: SourceHealth;
  done?: Promise<unknown>;
}

/** A reader reports on its source only while it runs, and log piles up or expires when it does not. This asks then. */
export class SourceProbes {
  readonly #answers = new Map<string, Answer>();
  readonly #closing = new AbortController();

  /** Never waits: a fresh answer shows in a later call. */
  healthOf(worker: WorkerStatus, group: string, nowMs: number): SourceHealth | 'unknown' {
    const key = workerKey(worker);
    if (worker.state === 'running' && worker.activity?.source) {
      this.#answers.delete(key);
      return worker.activity.source;
    }
    const last = this.#answers.get(key);
    if (!last || Math.abs(nowMs - last.askedMs) >= INTERVAL_MS) {
      const answer: Answer = { askedMs: nowMs, health: last?.health };
      answer.done = this.ask(worker, group)
        .catch(() => undefined)
        .then((health) => (answer.health = health));
      this.#answers.set(key, answer);
    }
    return last?.health ?? 'unknown';
  }

  ask(worker: WorkerId, group: string): Promise<SourceHealth | undefined> {
    return askSource(worker, group, this.#closing.signal);
  }

  async settle(): Promise<void> {
    for (const { done } of this.#answers.values()) await done;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.settle();
  }
}

async function askSource({ kind, name }: WorkerId, groupName: string, stop: AbortSignal) {
  const group = await requireGroup(groupName);
  const reader = kind === 'logger' ? await loggerReader(group.row) : await realTimeReader(name);
  if (!reader.from) return undefined;
  const source = await openSource(group.source);
  const cutShort = () => void source.close().catch(() => undefined);
  const timer = setTimeout(cutShort, TIMEOUT_MS);
  stop.addEventListener('abort', cutShort);
  try {
    return stop.aborted ? undefined : await source.readerHealth(reader.id, reader.from);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', cutShort);
    await source.close();
  }
}

async function loggerReader({ name, captureId, origin }: Group) {
  const last = await (await metadata()).logFile.findFirst({ where: { groupName: name }, orderBy: { number: 'desc' } });
  const from = last ? { position: last.endPosition, restart: last.endRestart } : fromJson<Checkpoint | null>(origin);
  return { id: captureId, from };
}

async function realTimeReader(name: string) {
  const { id, checkpoint, origin } = await (await metadata()).application.findUniqueOrThrow({ where: { name } });
  return { id, from: fromJson<Checkpoint | null>(checkpoint ?? origin) };
}
