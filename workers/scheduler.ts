import { missedRun } from '@/server/control/alerts/conditions';
import { fireAlert } from '@/server/control/alerts/firing';
import { metadata, poll } from '@/server/control/metadata';
import { claimWorkflow, GRACE_MS, queueDueRun } from '@/server/control/workflows/runs';
import { messageOf } from '@/server/errors';
import { Alarm } from './alarm';
import { msToBeat } from './beat';
import { FaultNotice } from './fault-notice';
import { carryOutRun } from './scheduler-run';

const POLL_MS = 1000;
/** Its rows change whenever a schedule does, or a run is queued or ends. */
const OUTLOOK = `
  SELECT name, CAST("nextRunAt" AS text) AS due FROM tailrace."Workflow"
  UNION ALL SELECT "activeName", CAST(id AS text) FROM tailrace."WorkflowRun" WHERE "activeName" IS NOT NULL`;

/** Queues the runs that are due, and carries out every run that no other process has, until `stop`. */
export async function runScheduler(stop: AbortSignal, say: (message: string) => void): Promise<void> {
  const alarm = new Alarm();
  const running = new Map<string, Promise<void>>();
  stop.addEventListener('abort', alarm.ring);

  const carryOut = async (name: string) => {
    const lease = await claimWorkflow(name);
    if (!lease) return;
    const state = await carryOutRun(name, lease, { stop }).finally(() => lease.release());
    if (state) say(`workflow ${name}: ${state}`);
  };

  /** There is nothing to do before this time, while the outlook stays the same. */
  let quiet: { outlook: string; untilMs: number } | undefined;

  const round = async () => {
    const outlook = JSON.stringify(await poll(OUTLOOK));
    if (outlook === quiet?.outlook && Date.now() < quiet.untilMs) return;
    quiet = undefined;
    const { workflow, workflowRun } = await metadata();
    const workflows = await workflow.findMany({ select: { name: true, nextRunAt: true } });
    const due = workflows.filter(({ nextRunAt }) => nextRunAt && nextRunAt.getTime() <= Date.now());
    for (const { name } of due) {
      const row = await workflow.findFirst({ where: { name, nextRunAt: { lte: new Date() } } });
      if (!row) continue;
      if (Date.now() - row.nextRunAt!.getTime() > GRACE_MS) await fireAlert(missedRun(name, row.nextRunAt!));
      if (!running.has(name)) await queueDueRun(row);
    }
    const where = { activeName: { in: workflows.map(({ name }) => name) } };
    const active = await workflowRun.findMany({ where, select: { workflowName: true } });
    const untilMs = Math.min(...workflows.map(({ nextRunAt }) => nextRunAt?.getTime() ?? Infinity));
    if (active.length === 0) quiet = { outlook, untilMs };
    for (const { workflowName: name } of active) {
      if (running.has(name) || stop.aborted) continue;
      const run = carryOut(name).catch((error) => say(`workflow ${name}: ${messageOf(error)}`));
      running.set(
        name,
        run.finally(() => running.delete(name)),
      );
    }
  };

  const fault = new FaultNotice('Schedules are held up', say);
  while (!stop.aborted) {
    await fault.of(round());
    await alarm.wait(msToBeat(POLL_MS));
  }
  await Promise.all(running.values());
}
