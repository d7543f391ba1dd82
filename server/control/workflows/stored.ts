import { notFound } from '@/server/control/groups';
import { metadata, type Workflow } from '@/server/control/metadata';
import { type WorkflowConfig, workflowConfig } from '@/server/schemas/workflow';
import { nextRuns, type Schedule } from './schedule';

export function configOf(workflow: Pick<Workflow, 'config'>): WorkflowConfig {
  return workflowConfig.parse(workflow.config);
}

export function scheduleOf({ schedule, timeZone }: WorkflowConfig): Schedule | undefined {
  return schedule ? { schedule, timeZone } : undefined;
}

export function nextRunOf(config: WorkflowConfig): Date | null {
  const schedule = scheduleOf(config);
  return schedule ? nextRuns(schedule, 1)[0]! : null;
}

export async function requireWorkflow(name: string): Promise<Workflow> {
  const { workflow } = await metadata();
  const row = await workflow.findUnique({ where: { name } });
  if (!row) throw notFound('workflow', name, await workflow.findMany({ select: { name: true } }));
  return row;
}
