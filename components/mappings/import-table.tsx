'use client';

import { DatabaseZap } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { Callout, ProblemNote } from '@/components/callout';
import { Dialog } from '@/components/dialog';
import { SelectField } from '@/components/fields';
import { Form } from '@/components/form';
import { mappingsPath } from '@/components/paths';
import { useRequest } from '@/components/use-request';
import { Waiting } from '@/components/waiting';

interface Props {
  worker: { kind: string; name: string };
  /** The connection of its group. */
  source: string;
  delivered: string[];
}

/** Opens the editor on a table of the source. Nothing is registered or delivered until its mapping is saved. */
export function ImportTable(props: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button onClick={() => setOpen(true)}>
        <DatabaseZap /> Import a table…
      </Button>
      {open && (
        <Dialog title="Import a table from the database" onClose={() => setOpen(false)}>
          <Choice {...props} />
        </Dialog>
      )}
    </>
  );
}

function Choice({ worker, source, delivered }: Props) {
  const router = useRouter();
  const { data, problem } = useRequest((signal) => api('GET /connections/{name}/tables', { name: source }, signal));
  if (problem) return <ProblemNote problem={problem} />;
  if (!data) return <Waiting>Reading the tables…</Waiting>;
  const known = new Set(delivered);
  const tables = data.tables.filter((table) => !known.has(table));
  if (tables.length === 0) return <Callout>Every table of {source} is delivered already.</Callout>;
  return (
    <Form submit="Map it" onSubmit={({ table }) => router.push(mappingsPath(worker, table))}>
      <SelectField label="Table" name="table" hint="It is registered when you save its mapping." options={tables} />
    </Form>
  );
}
