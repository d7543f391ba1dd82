'use client';

import { ArrowDown, ArrowUp, Plus, X } from 'lucide-react';
import { useState } from 'react';
import { Button } from '@/components/button';
import { Select } from '@/components/fields';
import { type Step, STEP_KINDS, type StepKind } from '@/server/schemas/workflow';

const valueOf = ({ kind, name }: Step) => `${kind} ${name}`;

export function stepsIn(data: FormData): Step[] {
  return (data.getAll('step') as string[]).map((value) => {
    const [kind, name] = value.split(' ') as [StepKind, string];
    return { kind, name };
  });
}

export function StepFields({ initial, possible }: { initial?: Step[]; possible: Step[] }) {
  const first = possible.find(({ kind }) => STEP_KINDS[kind].batchOnly) ?? possible[0];
  const [rows, setRows] = useState(() =>
    (initial ?? (first ? [first] : [])).map((step, key) => ({ key, value: valueOf(step) })),
  );
  // A step whose worker is gone stays on show, or saving would put another in its place.
  const offered = new Map([...possible, ...(initial ?? [])].map((step) => [valueOf(step), step]));
  const options = [...offered].map(([value, { kind, name }]) => ({
    value,
    label: `${STEP_KINDS[kind].title}: ${name}`,
  }));
  const move = (from: number, to: number) => setRows(rows.toSpliced(from, 1).toSpliced(to, 0, rows[from]!));
  const add = () => {
    const { value } = options.find((option) => !rows.some((row) => row.value === option.value)) ?? options[0]!;
    setRows([...rows, { key: Math.max(0, ...rows.map(({ key }) => key)) + 1, value }]);
  };
  return (
    <fieldset className="min-w-0 space-y-2">
      <legend className="font-medium">Steps</legend>
      <ol className="space-y-1.5">
        {rows.map(({ key, value }, at) => (
          <li key={key} className="flex items-center gap-1">
            <span className="w-5 text-muted tabular-nums">{at + 1}</span>
            <Select
              name="step"
              aria-label={`Step ${at + 1}`}
              className="mr-1 min-w-0 flex-1"
              options={options}
              value={value}
              onChange={({ target }) => setRows(rows.with(at, { key, value: target.value }))}
            />
            <Button
              variant="quiet"
              small
              aria-label={`Move step ${at + 1} up`}
              disabled={at === 0}
              onClick={() => move(at, at - 1)}
            >
              <ArrowUp />
            </Button>
            <Button
              variant="quiet"
              small
              aria-label={`Move step ${at + 1} down`}
              disabled={at === rows.length - 1}
              onClick={() => move(at, at + 1)}
            >
              <ArrowDown />
            </Button>
            <Button
              variant="quiet"
              small
              aria-label={`Remove step ${at + 1}`}
              disabled={rows.length === 1}
              onClick={() => setRows(rows.toSpliced(at, 1))}
            >
              <X />
            </Button>
          </li>
        ))}
      </ol>
      <div className="flex items-center gap-3">
        <Button small disabled={options.length === 0} onClick={add}>
          <Plus /> Add step
        </Button>
        <p className="text-xs text-muted">
          Extractions and publishers are listed once they are in batch mode. Each catches its Logger up first.
        </p>
      </div>
    </fieldset>
  );
}
