'use client';

import { type ReactNode, useState } from 'react';
import { api } from '@/components/api';
import { kindFacts } from '@/components/connection-kinds';
import { ConnectionFields, createConnection } from '@/components/connections/connection-fields';
import { SelectField } from '@/components/fields';
import { Form } from '@/components/form';

export interface Picked {
  name: string;
  kind: string;
}

interface Props {
  use: 'source' | 'target';
  saved: Picked[];
  picked?: Picked;
  initialKind?: string;
  buttons?: ReactNode;
  onDone: (connection: Picked) => void;
}

/** Chooses a saved connection or makes a new one, and goes on once its server has let us in. */
export function ConnectionStep({ use, saved, picked, initialKind, buttons, onDone }: Props) {
  const [chosen, setChosen] = useState(picked?.name ?? '');
  const usable = saved.filter(({ kind }) => kindFacts(kind).uses.includes(use));
  const connect = async (values: Record<string, string>) => {
    const existing = usable.find(({ name }) => name === chosen);
    if (existing) await api('POST /connections/{name}/test', { name: chosen });
    onDone(
      existing ??
        (await createConnection(
          values,
          saved.map(({ name }) => name),
        )),
    );
  };
  return (
    <Form submit="Connect" refresh={false} buttons={buttons} onSubmit={connect}>
      <div className="panel space-y-4 p-4">
        {usable.length > 0 && (
          <SelectField
            label="Saved connection"
            value={chosen}
            options={[
              { value: '', label: 'None: make a new one' },
              ...usable.map(({ name, kind }) => ({ value: name, label: `${name} (${kindFacts(kind).title})` })),
            ]}
            onChange={({ target }) => setChosen(target.value)}
          />
        )}
        {chosen === '' && <ConnectionFields use={use} initialKind={initialKind} />}
      </div>
    </Form>
  );
}
