'use client';

import { Trash2 } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { api } from '@/components/api';
import { Badge } from '@/components/badge';
import { Button } from '@/components/button';
import { type Column, DataTable } from '@/components/data-table';
import { CheckboxField, TextField } from '@/components/fields';
import { Section } from '@/components/page-header';
import { registrationPath } from '@/components/paths';
import { type Proposal, ReviewDialog } from '@/components/plans/plan-review';
import { ReviewedForm } from '@/components/settings/reviewed-form';
import type { TableShape } from '@/server/changes/table';
import {
  DEFAULT_MAP,
  type ExtractionMapConfig,
  GENERATED_NAMES,
  type GeneratedName,
} from '@/server/schemas/extraction-map';
import { DataMapFields } from './data-map-fields';
import { RowTest } from './row-test';

const GENERATED: Record<GeneratedName, string> = {
  DTL__CAPXACTION: 'I, U, D or T',
  DTL__CAPXRESTART1: 'The sequence token',
  DTL__CAPXRESTART2: 'The restart token',
  DTL__CAPXROWID: 'Oracle’s row id',
  DTL__CAPXTIMESTAMP: 'The commit time',
  DTL__CAPXUOW: 'The unit of work',
  DTL__CAPXUSER: 'Who made the change',
};

type ListKey = 'drop' | 'include' | 'beforeImages' | 'changeIndicators';

interface Props {
  registration: { id: string; group: string; table: string };
  shape: TableShape;
  /** Undefined for a new map. */
  mapName?: string;
  taken: string[];
  stored: ExtractionMapConfig;
}

export function MapEditor({ registration: { id, group, table }, shape, mapName, taken, stored }: Props) {
  const router = useRouter();
  const [name, setName] = useState(mapName ?? '');
  const [map, setMap] = useState(stored);
  const [removing, setRemoving] = useState(false);
  const leave = () => router.push(registrationPath(id));
  const saving =
    (config: ExtractionMapConfig | null): Proposal =>
    async (dryRun) => {
      if (!mapName && taken.includes(name.trim()))
        throw new Error(`There is already a map ${name}. Choose another name.`);
      return api('PATCH /groups/{name}', {
        name: group,
        tables: [{ name: table, maps: { [name.trim()]: config } }],
        dryRun,
      });
    };
  const has = (key: ListKey, item: string) => (map[key] as string[]).includes(item);
  const put = (key: ListKey, item: string, wanted: boolean) =>
    setMap((last) => ({ ...last, [key]: [...last[key].filter((other) => other !== item), ...(wanted ? [item] : [])] }));
  const deliver = (column: string, wanted: boolean) => {
    put('drop', column, !wanted);
    if (!wanted) for (const key of ['beforeImages', 'changeIndicators'] as const) put(key, column, false);
  };

  const rows = [
    ...shape.columns.map((column, at) => ({ ...column, isKey: shape.key.includes(at), computed: false })),
    ...(shape.computed ?? []).map((column) => ({ ...column, isKey: false, computed: true })),
  ];
  const ticks = (title: string, key: ListKey): Column<(typeof rows)[number]> => ({
    title,
    cell: ({ name, computed }) => (
      <input
        type="checkbox"
        className="block"
        aria-label={`${title} of ${name}`}
        checked={has(key, name)}
        disabled={!has(key, name) && (computed || !shape.fullImages || has('drop', name))}
        onChange={({ target }) => put(key, name, target.checked)}
      />
    ),
  });

  return (
    <>
      <ReviewedForm
        title={`Save the map ${name} of ${table}`}
        note={mapName && 'Targets that use this map may need to load the table again.'}
        changed={mapName ? JSON.stringify(map) !== JSON.stringify(stored) : name.trim() !== ''}
        proposal={saving(map)}
        onApplied={leave}
      >
        {!mapName && (
          <TextField
            label="Map name"
            required
            autoFocus
            hint="An extraction or a publisher chooses it by this name."
            className="max-w-sm"
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
        )}
        <div className="grid items-start gap-5 lg:grid-cols-[minmax(0,1fr)_16rem]">
          <Section
            title="Columns"
            note={
              shape.fullImages
                ? undefined
                : 'Before images and change indicators need whole old rows: edit the registration to log them.'
            }
          >
            <DataTable
              label="Columns of the map"
              rows={rows}
              columns={[
                {
                  title: 'Delivered column',
                  cell: ({ name, isKey, computed }) => (
                    <span className="flex items-center gap-2">
                      <label
                        className={`flex items-center gap-2.5 font-medium ${has('drop', name) ? 'text-muted line-through' : ''}`}
                      >
                        <input
                          type="checkbox"
                          checked={!has('drop', name)}
                          disabled={isKey && !shape.fullImages}
                          onChange={({ target }) => deliver(name, target.checked)}
                        />
                        {name}
                      </label>
                      {(isKey || computed) && <Badge>{isKey ? 'Key' : 'Computed'}</Badge>}
                    </span>
                  ),
                },
                { title: 'Type', cell: ({ nativeType }) => <code className="text-xs text-muted">{nativeType}</code> },
                ticks('Before image', 'beforeImages'),
                ticks('Change indicator', 'changeIndicators'),
              ]}
            />
          </Section>
          <Section title="Generated columns">
            <div className="panel space-y-2 p-3">
              {GENERATED_NAMES.map((column) => (
                <CheckboxField
                  key={column}
                  label={column}
                  hint={GENERATED[column]}
                  checked={has('include', column)}
                  onChange={({ target }) => put('include', column, target.checked)}
                />
              ))}
            </div>
          </Section>
        </div>
        <DataMapFields
          columns={shape.columns
            .filter(({ name, type }) => ['text', 'binary'].includes(type.kind) && !has('drop', name))
            .map(({ name }) => name)}
          dataMaps={map.dataMaps}
          onChange={(dataMaps) => setMap({ ...map, dataMaps })}
        />
        <RowTest id={id} group={group} map={map} />
        {mapName && mapName !== DEFAULT_MAP && (
          <Button onClick={() => setRemoving(true)}>
            <Trash2 /> Remove this map…
          </Button>
        )}
      </ReviewedForm>
      {removing && (
        <ReviewDialog
          title={`Remove the map ${name}`}
          submit="Remove"
          proposal={saving(null)}
          onClose={() => setRemoving(false)}
          onApplied={leave}
        />
      )}
    </>
  );
}
