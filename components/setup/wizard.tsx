'use client';

import { useRouter } from 'next/navigation';
import { useEffect, useRef, useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { freeName } from '@/components/connections/connection-url';
import { TextField } from '@/components/fields';
import { Form } from '@/components/form';
import { PlanReview } from '@/components/plans/plan-review';
import { entriesOf, NO_TABLES } from '@/components/registrations/source-tables';
import { DeliveredTables, type GroupTable, useDeliveredTables } from '@/components/settings/delivered-tables';
import type { FieldSpec } from '@/components/settings/field-specs';
import type { Settings } from '@/components/settings/settings';
import { SettingsFields } from '@/components/settings/settings-fields';
import { TargetPreview } from '@/components/settings/target-preview';
import { ChecksStep } from './checks-step';
import { ConnectionStep, type Picked } from './connection-step';
import { Stepper } from './stepper';
import { TablesStep } from './tables-step';

const QUESTIONS = {
  Source: [
    'Where do the changes come from?',
    'Tailrace reads this database’s log. It changes nothing there until you start the flow.',
  ],
  Checks: ['Is the source ready?', 'Anything that fails comes with its fix. Run it, then check again.'],
  Tables: ['Which tables?', 'You can add and remove tables later, while capture runs.'],
  Target: ['Where do the changes go?', 'Missing tables and topics are created.'],
  Delivery: ['How are they delivered?', 'The defaults suit most flows, and you can change them later.'],
  Review: ['Ready to start?', 'Every commit from then on reaches the target.'],
} as const;
type Step = keyof typeof QUESTIONS;
const ALL_STEPS = Object.keys(QUESTIONS) as Step[];
const NO_GROUP_TABLES: GroupTable[] = [];

interface Props {
  connections: Picked[];
  taken: { groups: string[]; applications: string[] };
  /** By the target's kind. */
  fields: Record<string, FieldSpec[]>;
  /** A group that exists already, which only gets another target. */
  existing?: { name: string; tables: GroupTable[] };
  targetKind?: string;
}

export function Wizard({ connections, taken, fields, existing, targetKind }: Props) {
  const router = useRouter();
  const steps = existing ? ALL_STEPS.slice(ALL_STEPS.indexOf('Target')) : ALL_STEPS;
  const [step, setStep] = useState(steps[0]!);
  const [saved, setSaved] = useState(connections);
  const [source, setSource] = useState<Picked>();
  const [publication, setPublication] = useState('');
  const [group, setGroup] = useState(existing?.name ?? '');
  const [choice, setChoice] = useState(NO_TABLES);
  const [target, setTarget] = useState<Picked>();
  const [name, setName] = useState('');
  const [options, setOptions] = useState<Settings>({});
  const { maps } = useDeliveredTables(existing?.tables ?? NO_GROUP_TABLES, options);

  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), [step]);
  const go = (by: number) => setStep(steps[steps.indexOf(step) + by]!);
  const back = step !== steps[0] && (
    <Button className="mr-auto" onClick={() => (step === 'Review' && !target ? setStep('Target') : go(-1))}>
      Back
    </Button>
  );
  const connected = (connection: Picked) => {
    setSaved([...saved.filter((other) => other.name !== connection.name), connection]);
    go(1);
  };

  const tables = entriesOf(choice).map((entry) => (Object.keys(entry).length > 1 ? entry : entry.name));
  const groups = existing ? {} : { [group]: { connection: source?.name, tables, ...(publication && { publication }) } };
  const settings = { group, target: target?.name, ...options };
  const config = {
    groups,
    ...(target && { [target.kind === 'kafka' ? 'publishers' : 'extractions']: { [name]: settings } }),
  };

  return (
    <>
      <Stepper steps={steps} current={step} />
      <div className="pt-2">
        <h2 ref={heading} tabIndex={-1} className="text-[15px] font-semibold outline-none">
          {QUESTIONS[step][0]}
        </h2>
        <p className="text-muted">{QUESTIONS[step][1]}</p>
      </div>
      {step === 'Source' && (
        <ConnectionStep
          use="source"
          saved={saved}
          picked={source}
          onDone={(connection) => {
            if (connection.name !== source?.name) {
              setChoice(NO_TABLES);
              setPublication('');
              setGroup(freeName(connection.name, taken.groups));
            }
            setSource(connection);
            connected(connection);
          }}
        />
      )}
      {step === 'Checks' && source && (
        <ChecksStep
          source={source}
          publication={publication}
          buttons={back}
          onDone={(chosen) => {
            setPublication(chosen);
            go(1);
          }}
        />
      )}
      {step === 'Tables' && source && (
        <TablesStep
          source={source}
          group={group}
          taken={taken.groups}
          onGroup={setGroup}
          choice={choice}
          onChoice={setChoice}
          config={{ groups }}
          buttons={back}
          onDone={() => go(1)}
        />
      )}
      {step === 'Target' && (
        <ConnectionStep
          use="target"
          saved={saved}
          picked={target}
          initialKind={targetKind}
          buttons={
            <>
              {back}
              {!existing && (
                <Button
                  variant="quiet"
                  onClick={() => {
                    setTarget(undefined);
                    setStep('Review');
                  }}
                >
                  Only capture for now
                </Button>
              )}
            </>
          }
          onDone={(connection) => {
            if (connection.name !== target?.name) setName(freeName(`to-${connection.name}`, taken.applications));
            if (connection.kind !== target?.kind) setOptions({});
            setTarget(connection);
            connected(connection);
          }}
        />
      )}
      {step === 'Delivery' && target && (
        <Form
          submit="Continue"
          refresh={false}
          buttons={back}
          onSubmit={() => {
            if (taken.applications.includes(name))
              throw new Error(`There is already an extraction or a publisher ${name}. Choose another name.`);
            go(1);
          }}
        >
          <div className="panel space-y-4 p-4">
            <TextField
              label="Application name"
              required
              hint="Its restart tokens are kept under this name."
              className="max-w-xs"
              value={name}
              onChange={(event) => setName(event.target.value.trim())}
            />
            <SettingsFields fields={fields[target.kind]!} values={options} onChange={setOptions} />
          </div>
          {existing && <DeliveredTables tables={existing.tables} values={options} onChange={setOptions} />}
          <TargetPreview
            tables={[...(existing ? maps : choice.tables).keys()]}
            request={(table) => ({
              name,
              settings,
              source: source && { connection: source.name, columns: choice.tables.get(table) },
            })}
          />
        </Form>
      )}
      {step === 'Review' && (
        <PlanReview
          submit="Start the flow"
          buttons={back}
          proposal={(dryRun) => api(dryRun ? 'POST /config/plan' : 'POST /config/apply', { config })}
          onApplied={() => router.push('/')}
        />
      )}
    </>
  );
}
