'use client';

import { Plus, Trash2 } from 'lucide-react';
import { type ComponentProps, useId } from 'react';
import { Badge } from '@/components/badge';
import { Button } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { Select } from '@/components/fields';
import { Section } from '@/components/page-header';
import type { ColumnSettings } from '@/server/schemas/mapping';
import type { Draft, InputColumn } from './draft';

const USUAL_TYPES = [
  'text',
  'varchar(100)',
  'integer',
  'bigint',
  'numeric(12,2)',
  'double precision',
  'boolean',
  'date',
  'timestamp',
  'timestamptz',
  'uuid',
  'json',
];
const MASK_OPTIONS = [
  { value: '', label: 'No mask' },
  { value: 'redact', label: 'Redact' },
  { value: 'partial', label: 'Partial' },
  { value: 'hash', label: 'Keyed hash' },
  { value: 'none', label: 'May be seen' },
];

/** One column's settings, as a row of either table. */
interface Row {
  label: string;
  settings: ColumnSettings;
  change: (patch: ColumnSettings) => void;
}

function Cell({ className = '', ...input }: ComponentProps<'input'>) {
  return <input autoComplete="off" spellCheck={false} className={`field h-7 text-xs ${className}`} {...input} />;
}

function textColumn(
  title: string,
  key: 'name' | 'value' | 'type',
  look: string,
  extra: ComponentProps<'input'>,
): Column<Row> {
  return {
    title,
    fills: key === 'value',
    cell: ({ label, settings, change }) => (
      <Cell
        aria-label={`${title} of ${label}`}
        className={look}
        disabled={settings.drop}
        value={settings[key] ?? ''}
        onChange={({ target }) => change({ [key]: target.value })}
        {...extra}
      />
    ),
  };
}

function MaskCell({ label, settings, change }: Row) {
  const kept = (key: 'keepFirst' | 'keepLast', word: string, usual: number) => (
    <label className="flex items-center gap-1 text-xs text-muted">
      {word}
      <Cell
        type="number"
        min={0}
        max={64}
        aria-label={`Characters kept ${word} in ${label}`}
        className="w-12 px-1.5"
        placeholder={String(usual)}
        value={settings[key] ?? ''}
        onChange={({ target }) => change({ [key]: target.value === '' ? undefined : Number(target.value) })}
      />
    </label>
  );
  return (
    <div className="w-40 space-y-1.5">
      <Select
        aria-label={`Mask of ${label}`}
        className="text-xs *:[select]:h-7"
        options={MASK_OPTIONS}
        disabled={settings.drop}
        value={settings.mask ?? ''}
        onChange={({ target }) => change({ mask: (target.value || undefined) as ColumnSettings['mask'] })}
      />
      {settings.mask === 'partial' && (
        <div className="flex justify-between">
          {kept('keepFirst', 'first', 0)}
          {kept('keepLast', 'last', 4)}
        </div>
      )}
    </div>
  );
}

interface Props {
  inputs: InputColumn[];
  draft: Draft;
  onChange: (draft: Draft) => void;
}

export function ColumnTables({ inputs, draft, onChange }: Props) {
  const types = useId();
  const { own, computed } = draft;
  // Settings for a column that has gone stay in sight, so that they can be cleared.
  const gone = [...own.keys()].filter((name) => !inputs.some((input) => input.name === name));
  const sources = [
    ...inputs.filter(({ split }) => !split),
    ...gone.map((name) => ({ name, nativeType: 'not in the map', key: false })),
  ];
  const ownRows = sources.map((input) => {
    const settings = own.get(input.name) ?? {};
    const change: Row['change'] = (patch) =>
      onChange({ ...draft, own: new Map(own).set(input.name, { ...settings, ...patch }) });
    return { ...input, label: input.name, settings, change };
  });
  const setComputed = (next: ColumnSettings[]) => onChange({ ...draft, computed: next });
  const computedRows = computed.map((settings, at) => ({
    at,
    label: `computed column ${at + 1}`,
    settings,
    change: (patch: ColumnSettings) => setComputed(computed.with(at, { ...settings, ...patch })),
  }));
  const cast = textColumn('Cast', 'type', 'w-28 font-mono', { list: types });
  const mask: Column<Row> = { title: 'Mask', cell: (row) => <MaskCell {...row} /> };
  const expression = 'w-full font-mono';

  return (
    <>
      <datalist id={types}>
        {USUAL_TYPES.map((type) => (
          <option key={type} value={type} />
        ))}
      </datalist>
      <Section title="Columns" note="An empty field leaves that part as it is.">
        <DataTable
          label="Columns of the mapping"
          rows={ownRows}
          columns={[
            {
              title: 'Delivered column',
              cell: ({ name, key, settings, change }) => (
                <span className="flex items-center gap-2">
                  <label
                    className={`flex items-center gap-2.5 font-medium ${settings.drop ? 'text-muted line-through' : ''}`}
                  >
                    <input
                      type="checkbox"
                      checked={!settings.drop}
                      onChange={({ target }) => change({ drop: !target.checked })}
                    />
                    {name}
                  </label>
                  {key && <Badge>Key</Badge>}
                </span>
              ),
            },
            {
              title: 'Type',
              cell: ({ nativeType }) => (
                <code className="block max-w-44 truncate text-xs text-muted">{nativeType}</code>
              ),
            },
            textColumn('New name', 'name', 'w-28', {}),
            textColumn('New value', 'value', expression, {}),
            cast,
            mask,
          ]}
        />
      </Section>
      <Section
        title="Computed columns"
        note="SQL expressions over the source’s columns."
        actions={
          <Button onClick={() => setComputed([...computed, {}])}>
            <Plus /> Add a column
          </Button>
        }
      >
        {computed.length > 0 && (
          <DataTable
            label="Computed columns"
            rows={computedRows}
            columns={[
              textColumn('Name', 'name', 'w-44', { required: true }),
              textColumn('Expression', 'value', expression, {
                required: true,
                placeholder: 'round(price * quantity, 2)',
              }),
              cast,
              mask,
              {
                title: 'Remove',
                actions: true,
                cell: ({ label, at }) => (
                  <Button
                    small
                    variant="quiet"
                    aria-label={`Remove ${label}`}
                    onClick={() => setComputed(computed.toSpliced(at, 1))}
                  >
                    <Trash2 />
                  </Button>
                ),
              },
            ]}
          />
        )}
      </Section>
    </>
  );
}
