'use client';

import { Pencil, Trash2 } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { Callout } from '@/components/callout';
import { Dialog } from '@/components/dialog';
import { CheckboxField, SelectField } from '@/components/fields';
import { capitalize, withQuery } from '@/components/format';
import { ReviewDialog } from '@/components/plans/plan-review';
import { useDraft } from '@/components/settings/use-draft';
import type { RegistrationDetail } from '@/server/control/views/registrations';
import { ColumnChoice } from './column-choice';
import { FULL_IDENTITY } from './source-tables';

type Registration = Pick<RegistrationDetail, 'table' | 'group' | 'source' | 'status' | 'condense' | 'chosenColumns'> & {
  fullImages: boolean;
};

const ENDS_CAPTURE =
  'Capture of this table ends, and this registration becomes History. To deliver the table again, it must be loaded again.';
const optionsOf = (...values: string[]) => values.map((value) => ({ value, label: capitalize(value) }));

export function RegistrationButtons(registration: Registration) {
  const router = useRouter();
  const [open, setOpen] = useState<'edit' | 'remove'>();
  const { table, group } = registration;
  const close = () => setOpen(undefined);
  const leave = () => router.push(`/registrations${withQuery({ group })}`);
  return (
    <>
      <Button onClick={() => setOpen('edit')}>
        <Pencil /> Edit…
      </Button>
      <Button onClick={() => setOpen('remove')}>
        <Trash2 /> Remove…
      </Button>
      {open === 'edit' && <EditDialog registration={registration} onClose={close} onEnded={leave} />}
      {open === 'remove' && (
        <ReviewDialog
          title={`Remove ${table} from ${group}`}
          note={ENDS_CAPTURE}
          submit="Remove"
          proposal={(dryRun) => api('PATCH /groups/{name}', { name: group, remove: [table], dryRun })}
          onClose={close}
          onApplied={leave}
        />
      )}
    </>
  );
}

function EditDialog({
  registration,
  onClose,
  onEnded,
}: {
  registration: Registration;
  onClose: () => void;
  onEnded: () => void;
}) {
  const { table, group, source, status, condense, chosenColumns, fullImages } = registration;
  const { values, setValues, patch, changed } = useDraft({ status, condense, columns: chosenColumns ?? undefined });
  const [reviewing, setReviewing] = useState(false);
  const set = (key: string, value: unknown) => setValues({ ...values, [key]: value });
  const ends = patch.status === 'inactive';
  if (reviewing) {
    return (
      <ReviewDialog
        title={`Change ${table}`}
        note={ends ? ENDS_CAPTURE : undefined}
        submit="Save"
        proposal={(dryRun) => api('PATCH /groups/{name}', { name: group, tables: [{ ...patch, name: table }], dryRun })}
        onClose={onClose}
        onApplied={ends ? onEnded : undefined}
      />
    );
  }
  return (
    <Dialog title={`Edit ${table}`} onClose={onClose}>
      <div className="grid grid-cols-2 gap-4">
        <SelectField
          label="Status"
          hint="Only an active table is captured."
          options={optionsOf('active', 'inactive')}
          value={values.status as string}
          onChange={({ target }) => set('status', target.value)}
        />
        <SelectField
          label="Condense"
          hint="Part is logged. With None, only real-time extractions see it."
          options={optionsOf(...new Set(['part', 'none', condense]))}
          value={values.condense as string}
          onChange={({ target }) => set('condense', target.value)}
        />
      </div>
      <ColumnChoice
        connection={source.name}
        table={table}
        columns={values.columns as string[] | undefined}
        onChange={(columns) => set('columns', columns)}
      />
      {source.kind === 'postgres' && !fullImages && (
        <CheckboxField
          {...FULL_IDENTITY}
          checked={values.replicaIdentity === 'full'}
          onChange={({ target }) => set('replicaIdentity', target.checked ? 'full' : undefined)}
        />
      )}
      {'columns' in patch && <Callout tone="warn">Targets that deliver this table may need to load it again.</Callout>}
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>Cancel</Button>
        <Button variant="primary" disabled={!changed} onClick={() => setReviewing(true)}>
          Review and save
        </Button>
      </div>
    </Dialog>
  );
}
