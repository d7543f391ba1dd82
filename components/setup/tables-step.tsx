'use client';

import { type ReactNode, useState } from 'react';
import { api } from '@/components/api';
import { TextField } from '@/components/fields';
import { Form } from '@/components/form';
import { anyFailed, CheckList } from '@/components/plans/check-list';
import { SourceTables, type TableChoice } from '@/components/registrations/source-tables';
import type { Check } from '@/server/checks';
import type { Picked } from './connection-step';

interface Props {
  source: Picked;
  group: string;
  taken: string[];
  onGroup: (name: string) => void;
  choice: TableChoice;
  onChoice: (choice: TableChoice) => void;
  /** The config so far. */
  config: Record<string, unknown>;
  buttons: ReactNode;
  onDone: () => void;
}

export function TablesStep({ source, group, taken, onGroup, choice, onChoice, config, buttons, onDone }: Props) {
  const [faults, setFaults] = useState<Check[]>([]);
  const check = async () => {
    if (choice.tables.size === 0) throw new Error('Choose at least one table.');
    if (taken.includes(group)) throw new Error(`There is already a group ${group}. Choose another name.`);
    const { checks } = await api('POST /config/plan', { config });
    if (anyFailed(checks)) setFaults(checks.filter(({ result }) => result === 'failed'));
    else onDone();
  };
  return (
    <Form
      submit={faults.length > 0 ? 'Check again and continue' : 'Continue'}
      refresh={false}
      buttons={buttons}
      onSubmit={check}
    >
      <SourceTables connection={source} choice={choice} onChange={onChoice} />
      <TextField
        label="Group name"
        required
        className="max-w-xs"
        value={group}
        onChange={({ target }) => onGroup(target.value.trim())}
      />
      <div role="alert" className="empty:hidden">
        <CheckList checks={faults} />
      </div>
    </Form>
  );
}
