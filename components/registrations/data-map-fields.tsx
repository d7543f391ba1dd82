'use client';

import { Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { Button, TextLink } from '@/components/button';
import { EMPTY_LAYOUT, LayoutFields } from '@/components/data-maps/layout-fields';
import { SelectField, TextField } from '@/components/fields';
import { Section } from '@/components/page-header';
import type { DataMapConfig } from '@/server/schemas/data-map';

interface Props {
  /** The text and binary columns that the map delivers. */
  columns: string[];
  dataMaps: DataMapConfig[];
  onChange: (dataMaps: DataMapConfig[]) => void;
}

export function DataMapFields({ columns, dataMaps, onChange }: Props) {
  // The fields hold state of their own, which must not pass to the next data map when one is removed.
  const [removals, setRemovals] = useState(0);
  const unsplit = columns.find((name) => dataMaps.every(({ column }) => column !== name));
  return (
    <Section
      title="Data maps"
      note="A COBOL copybook splits a column into fields."
      actions={
        <Button
          disabled={!unsplit}
          onClick={() => onChange([...dataMaps, { ...EMPTY_LAYOUT, column: unsplit!, prefix: '' }])}
        >
          <Plus /> Split a column
        </Button>
      }
    >
      {dataMaps.map((dataMap, at) => {
        const change = (next: DataMapConfig) => onChange(dataMaps.with(at, next));
        return (
          <div key={`${removals} ${at}`} className="panel space-y-4 p-4">
            <div className="flex flex-wrap items-end gap-4">
              <SelectField
                label="Column"
                className="w-56"
                options={[...new Set([...columns, dataMap.column])]}
                value={dataMap.column}
                onChange={({ target }) => change({ ...dataMap, column: target.value })}
              />
              <TextField
                label="Prefix of its fields"
                className="w-56"
                value={dataMap.prefix}
                onChange={({ target }) => change({ ...dataMap, prefix: target.value })}
              />
              <div className="ml-auto flex items-center gap-4">
                <TextLink href="/data-maps" target="_blank">
                  Try a copybook on a file
                </TextLink>
                <Button
                  aria-label={`Remove the data map of ${dataMap.column}`}
                  onClick={() => {
                    setRemovals(removals + 1);
                    onChange(dataMaps.toSpliced(at, 1));
                  }}
                >
                  <Trash2 /> Remove
                </Button>
              </div>
            </div>
            <LayoutFields value={dataMap} onChange={change} />
          </div>
        );
      })}
    </Section>
  );
}
