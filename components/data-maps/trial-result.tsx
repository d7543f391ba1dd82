import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useState } from 'react';
import type { ApiOutput } from '@/components/api';
import { ProblemNote } from '@/components/callout';
import { CodeBlock } from '@/components/code-block';
import { type Column, DataTable } from '@/components/data-table';
import { Disclosure } from '@/components/disclosure';
import { formatCount, plural } from '@/components/format';

type Result = ApiOutput<'POST /data-maps/test'>;

const SHOWN_FIELDS = 500;

export function TrialResult({ result, source, yaml }: { result: Result; source?: string; yaml: string }) {
  const { fields, records, recordBytes, more, problem } = result;
  const [wanted, setWanted] = useState(0);
  const at = Math.min(wanted, records.length - 1);
  const record = records[at];
  const rows = record ? fields.filter(({ name }) => name in record) : fields;
  const columns: Column<Result['fields'][number]>[] = [
    { title: 'Field', cell: ({ name }) => <code className="text-xs">{name}</code> },
    { title: 'Declared as', cell: ({ declared }) => <code className="text-xs text-muted">{declared}</code> },
    { title: 'Offset', numeric: true, cell: ({ offset }) => offset },
    record
      ? { title: 'Value', cell: ({ name }) => <Value text={record[name]} /> }
      : { title: 'Bytes', numeric: true, cell: ({ size }) => size },
  ];
  const step = (label: string, to: number, Icon: typeof ChevronLeft) => (
    <button
      type="button"
      className="button px-2"
      aria-label={label}
      disabled={!records[to]}
      onClick={() => setWanted(to)}
    >
      <Icon />
    </button>
  );
  return (
    <>
      <ProblemNote problem={problem} />
      <div className="flex flex-wrap items-center gap-2">
        <div className="mr-auto min-w-0">
          <h2 className="font-semibold">
            {record ? `Record ${at + 1} of ${more ? 'the first ' : ''}${records.length}` : 'Fields'}
          </h2>
          <p className="truncate text-xs text-muted">
            {[plural(fields.length, 'field'), `up to ${plural(recordBytes, 'byte')}`, source]
              .filter(Boolean)
              .join(' · ')}
          </p>
        </div>
        {record && step('Previous record', at - 1, ChevronLeft)}
        {record && step('Next record', at + 1, ChevronRight)}
      </div>
      <DataTable
        label="Fields"
        rows={rows.slice(0, SHOWN_FIELDS)}
        columns={columns}
        footer={rows.length > SHOWN_FIELDS && `And ${formatCount(rows.length - SHOWN_FIELDS)} more.`}
      />
      <Disclosure title="As YAML, for an extraction map">
        <CodeBlock text={yaml} scrolls />
      </Disclosure>
    </>
  );
}

function Value({ text }: { text?: string | null }) {
  if (text) return <code className="text-xs whitespace-pre">{text}</code>;
  return <span className="text-xs text-muted italic">{text === '' ? 'blank' : 'NULL'}</span>;
}
