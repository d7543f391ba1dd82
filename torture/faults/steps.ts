import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Process } from '@/torture/host';
import type { Worker } from '@/torture/rig';
import { until } from '@/torture/until';
import type { Scene } from './fault';

const TARGET = ['target-fenced', 'target-written', 'target-mid-uow', 'target-committed'];
const SQL = [...TARGET, 'target-applied', 'target-tokens-written'];

/** The failpoints that each kind of worker passes, besides those of a load. */
export const STEPS: Record<Worker['kind'], string[]> = {
  log: [
    ...['log-epoch-taken', 'log-linked', 'log-file-created', 'log-written', 'log-synced', 'log-marked'],
    ...['log-confirmed', 'log-before-seal', 'log-sealed'],
  ],
  postgres: SQL,
  mysql: SQL,
  kafka: [...TARGET, 'kafka-enlisted', 'target-tokens-written'],
  files: [...TARGET, 'files-written', 'files-staged', 'files-renamed', 'files-committed', 'files-moved'],
};

export const LOAD_STEPS = ['load-marked', 'load-part-copied', 'load-copied', 'load-committed'];
/** Only a new process passes these. */
const START_STEPS = ['log-epoch-taken', 'target-fenced'];
/** It takes one of the workload's rare large UOWs to get there. */
const RARE_STEP = 'target-mid-uow';
const PATIENCE_MS = 8000;

/** Tells a worker to freeze at a failpoint. Resolves with its process once it has, unless the time runs out first. */
export async function freezeAt(
  { rig: { orders, workloads }, host }: Scene,
  worker: Worker,
  step: string,
  timeoutMs = PATIENCE_MS,
): Promise<Process | undefined> {
  const name = `${worker.name}@${step}`;
  writeFileSync(join(orders, name), '');
  if (step === RARE_STEP) workloads.get(worker.flows[0]!.source)!.hurry();
  const restarted = START_STEPS.includes(step) && host.worker(worker.name)?.kill();
  await Promise.all([restarted, until(() => !existsSync(join(orders, name)), timeoutMs)]);
  rmSync(join(orders, name), { force: true });
  const answer = readdirSync(orders).find((file) => file.startsWith(`${name}.`));
  if (!answer) return undefined;
  rmSync(join(orders, answer));
  return new Process(Number(answer.slice(name.length + 1)));
}
