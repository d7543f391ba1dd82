'use client';

import { useId, useState } from 'react';
import { Disclosure } from '@/components/disclosure';
import { SelectField, TextAreaField, TextField } from '@/components/fields';
import type { RecordLayoutConfig } from '@/server/schemas/data-map';

export const EMPTY_LAYOUT: RecordLayoutConfig = {
  copybook: '',
  encoding: 'cp037',
  float: 'ibm',
  byteOrder: 'big',
  asciiSigns: 'ibm',
  dependingOn: 'slide',
  invalid: 'stop',
  omit: [],
};

const USUAL_ENCODINGS = ['cp037', 'cp273', 'cp285', 'cp500', 'cp1047', 'cp1140', 'ascii', 'latin1', 'utf8'];

const CHOICES = {
  invalid: ['A field with bad data', { stop: 'Stops the run', null: 'Becomes NULL' }],
  float: ['COMP-1 and COMP-2', { ibm: 'IBM hexadecimal', ieee: 'IEEE 754' }],
  byteOrder: ['COMP-5 and IEEE byte order', { big: 'Big-endian', little: 'Little-endian' }],
  asciiSigns: ['Signs in ASCII', { ibm: 'IBM or Micro Focus', fujitsu: 'Fujitsu' }],
  dependingOn: ['DEPENDING ON tables take', { slide: 'The room in use', pad: 'Their full room' }],
} as const;

interface Props<Layout> {
  value: Layout;
  onChange: (value: Layout) => void;
}

/** A copybook, and how its records are stored. */
export function LayoutFields<Layout extends RecordLayoutConfig>({ value, onChange }: Props<Layout>) {
  const encodings = useId();
  // As typed, since the list has no place for a trailing comma.
  const [omit, setOmit] = useState(value.omit.join(', '));
  const choice = (key: keyof typeof CHOICES) => (
    <SelectField
      label={CHOICES[key][0]}
      options={Object.entries<string>(CHOICES[key][1]).map(([value, label]) => ({ value, label }))}
      value={value[key]}
      onChange={({ target }) => onChange({ ...value, [key]: target.value })}
    />
  );
  return (
    <div className="@container space-y-3">
      <TextAreaField
        label="Copybook"
        mono
        rows={12}
        wrap="off"
        placeholder={'01  CUSTOMER.\n    05  NAME     PIC X(20).\n    05  BALANCE  PIC S9(7)V99 COMP-3.'}
        value={value.copybook}
        onChange={({ target }) => onChange({ ...value, copybook: target.value })}
      />
      <div className="grid gap-3 @md:grid-cols-3">
        <TextField
          label="Encoding"
          list={encodings}
          value={value.encoding}
          onChange={({ target }) => onChange({ ...value, encoding: target.value })}
        />
        {choice('invalid')}
        <TextField
          label="Omit"
          placeholder="Fields or groups"
          value={omit}
          onChange={({ target }) => {
            setOmit(target.value);
            onChange({ ...value, omit: target.value.split(/[\s,]+/).filter(Boolean) });
          }}
        />
      </div>
      <datalist id={encodings}>
        {USUAL_ENCODINGS.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Disclosure title="For compilers other than IBM’s">
        <div className="grid gap-3 @md:grid-cols-2">
          {choice('float')}
          {choice('byteOrder')}
          {choice('asciiSigns')}
          {choice('dependingOn')}
        </div>
      </Disclosure>
    </div>
  );
}
