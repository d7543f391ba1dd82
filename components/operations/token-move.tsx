'use client';

import { useState } from 'react';
import { api, type ApiInput, type ApiOutput } from '@/components/api';
import { Callout } from '@/components/callout';
import { DataTable } from '@/components/data-table';
import { FormDialog } from '@/components/dialog';
import { SelectField, TextAreaField, TextField } from '@/components/fields';
import { Form } from '@/components/form';
import { formatCount, linesOf, plural } from '@/components/format';
import { Section } from '@/components/page-header';
import { SequenceToken } from '@/components/token';

type Move = ApiInput<'POST /applications/{name}/tokens/move'>['move'];
type Preview = ApiOutput<'POST /applications/{name}/tokens/preview'>['tables'];

const PLACES = {
  time: { label: 'A time', field: 'Time', hint: 'With its zone, such as 2027-01-31 14:30Z.' },
  uow: { label: 'The start of a UOW', field: 'UOW id', hint: 'As a change shows it.' },
  history: {
    label: 'An entry of the token history',
    field: 'Entry',
    hint: 'Its number, from the Restart tokens page.',
  },
  logFile: { label: 'The start of a log file', field: 'File number', hint: undefined },
  oldest: { label: 'The oldest logged change' },
  current: { label: 'The end of the source log' },
  warm: { label: 'A token file, as a warm start' },
  cold: { label: 'A token file, as a cold start' },
};
type Kind = keyof typeof PLACES;
const SHOWN_TABLES = 200;

function moveOf(kind: Kind, { value = '', tables, file = '' }: Record<string, string>): Move {
  if (kind === 'warm' || kind === 'cold') return { file, start: kind };
  const to = {
    time: { time: value },
    uow: { uow: value },
    history: { history: Number(value) },
    logFile: { logFile: Number(value) },
    oldest: { oldest: true as const },
    current: { current: true as const },
  }[kind];
  return { to, tables: linesOf(tables) };
}

/** Moves an application's tokens, always by way of a preview. */
export function TokenMove({ name, entry }: { name: string; entry?: string }) {
  const [kind, setKind] = useState<Kind>(entry ? 'history' : 'time');
  const [previewed, setPreviewed] = useState<{ move: Move; tables: Preview }>();
  const [moved, setMoved] = useState<number>();
  const place = PLACES[kind];
  const preview = async (values: Record<string, string>) => {
    const move = moveOf(kind, values);
    setMoved(undefined);
    setPreviewed({ move, ...(await api('POST /applications/{name}/tokens/preview', { name, move })) });
  };
  const confirm = async ({ move }: { move: Move }) => {
    setMoved((await api('POST /applications/{name}/tokens/move', { name, move })).tables.length);
    setPreviewed(undefined);
  };
  return (
    <Section title="Move tokens" note="Back, to deliver changes again, or forward, to skip them.">
      <div className="panel p-4" onChange={() => setPreviewed(undefined)}>
        <Form submit="Preview" refresh={false} onSubmit={preview}>
          <div className="grid gap-4 sm:grid-cols-2">
            <SelectField
              label="To"
              value={kind}
              onChange={({ target }) => setKind(target.value as Kind)}
              options={Object.entries(PLACES).map(([value, { label }]) => ({ value, label }))}
            />
            {'field' in place && (
              <TextField
                key={kind}
                name="value"
                label={place.field}
                hint={place.hint}
                defaultValue={kind === 'history' ? entry : ''}
                required
              />
            )}
          </div>
          {kind === 'warm' || kind === 'cold' ? (
            <TextAreaField key="file" name="file" label="Restart token file" rows={6} mono />
          ) : (
            <TextAreaField
              key="tables"
              name="tables"
              label="Tables"
              hint="One name or pattern on each line. Leave it empty for all."
              rows={2}
              mono
            />
          )}
        </Form>
      </div>
      {moved !== undefined && <Callout tone="good">Moved the tokens of {plural(moved, 'table')}.</Callout>}
      {previewed && <MovePreview name={name} tables={previewed.tables} onConfirm={() => confirm(previewed)} />}
    </Section>
  );
}

function MovePreview({ name, tables, onConfirm }: { name: string; tables: Preview; onConfirm: () => Promise<void> }) {
  const total = (key: 'redelivered' | 'skipped') =>
    plural(
      tables.reduce((sum, table) => sum + table[key], 0),
      'logged change',
    );
  const summary = `Delivers ${total('redelivered')} again, and skips ${total('skipped')}.`;
  return (
    <DataTable
      label="Preview"
      rows={tables.slice(0, SHOWN_TABLES)}
      columns={[
        { title: 'Table', cell: ({ table }) => table },
        { title: 'From', cell: ({ from }) => (from ? <SequenceToken value={from.sequence} /> : 'Not started') },
        { title: 'To', cell: ({ to }) => <SequenceToken value={to.sequence} /> },
        { title: 'Delivered again', numeric: true, cell: ({ redelivered }) => formatCount(redelivered) },
        { title: 'Skipped', numeric: true, cell: ({ skipped }) => formatCount(skipped) },
      ]}
      footer={
        <>
          <span className="flex-1">
            {plural(tables.length, 'table')}. {summary}
          </span>
          <FormDialog
            label="Move tokens…"
            small
            variant="primary"
            disabled={tables.length === 0}
            title={`Move the tokens of ${name}`}
            submit="Move tokens"
            submitVariant="danger"
            onSubmit={onConfirm}
          >
            <p>{summary} Skipped changes never reach the target.</p>
          </FormDialog>
        </>
      }
    />
  );
}
