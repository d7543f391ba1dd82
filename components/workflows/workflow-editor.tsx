'use client';

import { Pencil, Plus } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { api } from '@/components/api';
import { FormDialog } from '@/components/dialog';
import { TextField } from '@/components/fields';
import { workflowPath } from '@/components/paths';
import type { WorkflowView } from '@/server/control/workflows/views';
import type { Step } from '@/server/schemas/workflow';
import { ScheduleFields } from './schedule-fields';
import { StepFields, stepsIn } from './step-fields';

interface Props {
  /** Without one, it makes a new workflow. */
  workflow?: WorkflowView;
  possibleSteps: Step[];
  takenNames?: string[];
}

export function WorkflowEditor({ workflow, possibleSteps, takenNames = [] }: Props) {
  const router = useRouter();
  return (
    <FormDialog
      wide
      variant={workflow ? 'plain' : 'primary'}
      label={
        <>
          {workflow ? <Pencil /> : <Plus />} {workflow ? 'Edit' : 'New workflow'}
        </>
      }
      title={workflow ? `Edit ${workflow.name}` : 'New workflow'}
      submit={workflow ? 'Save' : 'Create'}
      refresh={!!workflow}
      onSubmit={async (values, data) => {
        const name = workflow?.name ?? values.name!.trim();
        if (takenNames.includes(name)) throw new Error(`There is already a workflow ${name}.`);
        const config = {
          steps: stepsIn(data).map((step) => ({ [step.kind]: step.name })),
          schedule: values.schedule,
          timeZone: values.timeZone ?? workflow?.timeZone,
          retries: Number(values.retries),
          retryDelaySeconds: Number(values.retryDelaySeconds),
        };
        await api('PUT /workflows/{name}', { name, config });
        if (!workflow) router.push(workflowPath(name));
      }}
    >
      {!workflow && <TextField label="Name" name="name" required maxLength={63} placeholder="nightly" />}
      <StepFields initial={workflow?.steps} possible={possibleSteps} />
      <ScheduleFields initial={workflow?.schedule ?? ''} initialZone={workflow?.timeZone} />
      <div className="grid gap-4 sm:grid-cols-2">
        <TextField
          label="Retries"
          name="retries"
          type="number"
          required
          min={0}
          max={100}
          defaultValue={workflow?.retries ?? 2}
          hint="Per step, after a passing fault such as a lost connection."
        />
        <TextField
          label="Seconds between tries"
          name="retryDelaySeconds"
          type="number"
          required
          min={0}
          max={86_400}
          defaultValue={workflow?.retryDelaySeconds ?? 30}
        />
      </div>
    </FormDialog>
  );
}
