'use client';

import { api } from '@/components/api';
import { ActionButton, FormDialog } from '@/components/dialog';
import { plural } from '@/components/format';

/** For one parked row, or without `row` for all. */
export function ParkedButtons({ name, row }: { name: string; row?: number }) {
  const [rows, small] = row === undefined ? [undefined, false] : [[row], true];
  const which = row === undefined ? 'all parked rows' : `row ${row}`;
  const retry = async () => {
    const { applied, parked } = await api('POST /applications/{name}/parked-rows/retry', { name, rows });
    if (applied === 0)
      throw new Error(`The target still refuses ${row === undefined ? plural(parked.length, 'row') : 'it'}.`);
  };
  return (
    <div className="flex gap-1.5">
      <FormDialog
        small={small}
        label={small ? 'Discard…' : 'Discard all…'}
        name={`Discard ${which}`}
        title={`Discard ${which}`}
        submit="Discard"
        submitVariant="danger"
        onSubmit={() => api('POST /applications/{name}/parked-rows/discard', { name, rows })}
      >
        <p>The waiting changes are lost, so the target differs from the source until it is repaired or reloaded.</p>
      </FormDialog>
      <ActionButton small={small} label={small ? 'Retry' : 'Retry all'} name={`Retry ${which}`} action={retry} />
    </div>
  );
}
