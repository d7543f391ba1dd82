'use client';

import { usePathname, useRouter } from 'next/navigation';
import { api } from '@/components/api';
import { ActionButton, FormDialog } from '@/components/dialog';
import { CheckboxField, TextAreaField, TextField } from '@/components/fields';
import { linesOf } from '@/components/format';

const numberIn = (text: string | undefined) => (text ? Number(text) : undefined);

/** Leaves any older run that is on show, so that the new one stays in view when it ends. */
function useShowNewest() {
  const [router, path] = [useRouter(), usePathname()];
  return () => router.replace(path);
}

function RateField() {
  return (
    <TextField
      label="Rows a second"
      name="rowsPerSecond"
      type="number"
      min={1}
      placeholder="No limit"
      hint="The most to read from each database."
    />
  );
}

export function VerifyButton({ name, repair }: { name: string; repair?: boolean }) {
  const showNewest = useShowNewest();
  const verb = repair ? 'Repair' : 'Verify';
  return (
    <FormDialog
      label={verb}
      variant={repair ? 'plain' : 'primary'}
      title={`${verb} ${name}`}
      submit={`Start ${repair ? 'repair' : 'verification'}`}
      onSubmit={async ({ tables, rowsPerSecond }) => {
        await api(`POST /applications/{name}/${repair ? 'repair' : 'verify'}`, {
          name,
          tables: linesOf(tables),
          rowsPerSecond: numberIn(rowsPerSecond),
        });
        showNewest();
      }}
    >
      <p className="text-muted">
        {repair
          ? 'Compares, then makes the rows that differ equal to the source. The extraction pauses while the tables that differ are read again and mended.'
          : 'Reads every row on both sides, and changes nothing. The source and the extraction go on meanwhile.'}
      </p>
      <TextAreaField label="Tables" name="tables" mono placeholder="All tables" hint="One name or pattern to a line." />
      <RateField />
    </FormDialog>
  );
}

export function CutoverButton({ name }: { name: string }) {
  const showNewest = useShowNewest();
  return (
    <FormDialog
      label="Cut over"
      title={`Cut over ${name}`}
      submit="Start cutover"
      onSubmit={async ({ quietSeconds, rowsPerSecond, reverse }) => {
        await api('POST /applications/{name}/cutover', {
          name,
          quietSeconds: numberIn(quietSeconds),
          rowsPerSecond: numberIn(rowsPerSecond),
          reverse: reverse !== undefined,
        });
        showNewest();
      }}
    >
      <p className="text-muted">
        Stop the applications that write to the source first. This drains {name}, verifies it, advances the
        target&apos;s sequences and leaves it stopped. If any step fails, it goes on as before.
      </p>
      <TextField
        label="Quiet seconds"
        name="quietSeconds"
        type="number"
        min={0}
        defaultValue={5}
        hint="How long the source must go without a write."
      />
      <RateField />
      <CheckboxField
        label="Start the reverse flow"
        name="reverse"
        hint="Carries the target's later changes back to the source, for falling back."
      />
    </FormDialog>
  );
}

export function CancelButton({ name }: { name: string }) {
  return <ActionButton label="Cancel" action={() => api('POST /applications/{name}/verifications/cancel', { name })} />;
}
