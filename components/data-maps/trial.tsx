'use client';

import { Binary, FileCode, FileUp } from 'lucide-react';
import { useState } from 'react';
import { stringify } from 'yaml';
import { api } from '@/components/api';
import { ProblemNote } from '@/components/callout';
import { EmptyState } from '@/components/empty-state';
import { Select } from '@/components/fields';
import { FileChooser } from '@/components/file-chooser';
import { formatBytes } from '@/components/format';
import { useSettled } from '@/components/settings/use-settled';
import { useRequest } from '@/components/use-request';
import {
  MAX_COPYBOOK_LENGTH,
  MAX_TRIAL_BYTES,
  type RecordFormat,
  type RecordLayoutConfig,
} from '@/server/schemas/data-map';
import { EMPTY_LAYOUT, LayoutFields } from './layout-fields';
import { TrialResult } from './trial-result';

const FORMATS: { value: RecordFormat; label: string }[] = [
  { value: 'fixed', label: 'Fixed length' },
  { value: 'rdw', label: 'With descriptor words' },
  { value: 'lines', label: 'One on each line' },
  { value: 'variable', label: 'Variable, back to back' },
];

interface Sample {
  name: string;
  size: number;
  base64: string;
}

async function readSample(file: File): Promise<Sample> {
  const bytes = new Uint8Array(await file.slice(0, MAX_TRIAL_BYTES).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
  return { name: file.name, size: file.size, base64 };
}

/** An extraction map's entry, with only what differs from the defaults. */
function yamlOf({ copybook, ...options }: RecordLayoutConfig): string {
  const changed = Object.entries(options).filter(
    ([key, value]) => String(value) !== String(EMPTY_LAYOUT[key as keyof RecordLayoutConfig]),
  );
  const text = `${copybook.replace(/\r\n?/g, '\n').replace(/[\s\cZ]+$/, '')}\n`;
  return stringify(
    { dataMaps: [{ column: 'COLUMN', ...Object.fromEntries(changed), copybook: text }] },
    { lineWidth: 0 },
  );
}

export function DataMapTrial() {
  const [layout, setLayout] = useState(EMPTY_LAYOUT);
  const [records, setRecords] = useState<RecordFormat>('fixed');
  const [sample, setSample] = useState<Sample>();
  const input = { ...layout, records, data: sample?.base64, partial: (sample?.size ?? 0) > MAX_TRIAL_BYTES };
  const { data: result, problem } = useRequest(
    async (signal) => (layout.copybook.trim() ? api('POST /data-maps/test', input, signal) : undefined),
    useSettled(JSON.stringify(input)),
  );

  async function openCopybook(file: File) {
    // The API takes no NUL, and the parser then says that the file is not UTF-8.
    const copybook = (await file.slice(0, MAX_COPYBOOK_LENGTH + 1).text()).replaceAll('\0', '\uFFFD');
    setLayout((current) => ({ ...current, copybook }));
  }

  return (
    <div className="grid items-start gap-4 xl:grid-cols-2">
      <div className="panel min-w-0 divide-y">
        <div className="flex flex-wrap items-center gap-2 px-4 py-3">
          <FileChooser onChoose={(files) => files?.[0] && void openCopybook(files[0])}>
            <FileCode /> Open a copybook
          </FileChooser>
          <FileChooser onChoose={(files) => files?.[0] && void readSample(files[0]).then(setSample)}>
            <FileUp /> Open data
          </FileChooser>
          <Select
            aria-label="Records"
            className="ml-auto"
            options={FORMATS}
            value={records}
            onChange={({ target }) => setRecords(target.value as RecordFormat)}
          />
        </div>
        <div className="p-4">
          <LayoutFields value={layout} onChange={setLayout} />
        </div>
      </div>
      <div className="min-w-0 space-y-3">
        <ProblemNote problem={problem} />
        {result && (
          <TrialResult
            result={result}
            source={sample && `${sample.name}, ${formatBytes(sample.size)}`}
            yaml={yamlOf(layout)}
          />
        )}
        {!result && !problem && (
          <EmptyState icon={Binary} title="No copybook yet">
            Paste or open one to see its fields. Then open a file of records to see their values. Nothing is stored.
          </EmptyState>
        )}
      </div>
    </div>
  );
}
