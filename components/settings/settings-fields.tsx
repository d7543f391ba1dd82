'use client';

import { parse, stringify } from 'yaml';
import { Disclosure } from '@/components/disclosure';
import { SelectField, TextAreaField, TextField } from '@/components/fields';
import { messageOf } from '@/server/errors';
import type { FieldSpec } from './field-specs';
import { type Settings, withSetting } from './settings';

/** The keys that most users set, in the order shown. The rest are folded away. */
const MAIN_KEYS = ['mode', 'initialLoad', 'targetSchema', 'topic', 'format', 'encoding', 'schemaRegistry'];

interface Props {
  fields: FieldSpec[];
  values: Settings;
  onChange: (values: Settings) => void;
}

/** A control for each key of a schema. An empty one means the default. */
export function SettingsFields({ fields, unfolded, ...state }: Props & { unfolded?: boolean }) {
  const main = MAIN_KEYS.flatMap((wanted) => fields.filter(({ key }) => key === wanted));
  const more = fields.filter((field) => !main.includes(field));
  if (unfolded) return <Grid fields={[...main, ...more]} {...state} />;
  const setCount = more.filter(({ key }) => state.values[key] !== undefined).length;
  return (
    <div className="space-y-4">
      <Grid fields={main} {...state} />
      <Disclosure title={setCount > 0 ? `More settings (${setCount} set)` : 'More settings'}>
        <Grid fields={more} {...state} />
      </Disclosure>
    </div>
  );
}

function Grid({ fields, values, onChange }: Props) {
  const groupsLast = fields.toSorted((a, b) => Number(a.type === 'group') - Number(b.type === 'group'));
  return (
    <div className="@container">
      <div className="grid gap-4 @md:grid-cols-2 @3xl:grid-cols-3">
        {groupsLast.map((field) => (
          <Control
            key={field.key}
            field={field}
            value={values[field.key]}
            onChange={(value) => onChange(withSetting(values, field.key, value))}
          />
        ))}
      </div>
    </div>
  );
}

const textOf = (value: unknown) => (value == null ? '' : typeof value === 'string' ? value : JSON.stringify(value));
const wordFor = (value: unknown) => (value === true ? 'yes' : value === false ? 'no' : textOf(value));

function Control({ field, value, onChange }: { field: FieldSpec; value: unknown; onChange: (value: unknown) => void }) {
  const { label, hint, type, options = [], fallback, fields = [] } = field;
  switch (type) {
    case 'group':
      return (
        <div role="group" aria-label={label} className="col-span-full space-y-3 border-t pt-3">
          <p>
            <span className="mr-2 font-semibold">{label}</span> <span className="text-muted">{hint}</span>
          </p>
          <Grid fields={fields} values={(value ?? {}) as Settings} onChange={onChange} />
        </div>
      );
    case 'choice': {
      const chosen = value === fallback ? '' : wordFor(value);
      // A config may spell a value in a way of its own, such as "on" or "Batch".
      const words = new Set([...options.filter((option) => option !== fallback).map(wordFor), chosen].filter(Boolean));
      return (
        <SelectField
          label={label}
          hint={hint}
          value={chosen}
          options={[
            { value: '', label: fallback === undefined ? 'default' : `${wordFor(fallback)} (default)` },
            ...words,
          ]}
          onChange={({ target }) => onChange(options.find((option) => wordFor(option) === target.value))}
        />
      );
    }
    case 'yaml':
      return (
        <TextAreaField
          mono
          className="col-span-full"
          label={`${label} (YAML)`}
          hint={hint}
          defaultValue={value === undefined ? '' : stringify(value)}
          onChange={({ target }) => {
            try {
              onChange(parse(target.value) ?? undefined);
              target.setCustomValidity('');
            } catch (error) {
              target.setCustomValidity(messageOf(error));
            }
          }}
        />
      );
    default:
      return (
        <TextField
          label={label}
          hint={hint}
          type={type}
          step={type === 'number' ? 'any' : undefined}
          autoComplete={type === 'password' ? 'new-password' : 'off'}
          placeholder={textOf(fallback)}
          defaultValue={textOf(value)}
          onChange={({ target }) =>
            onChange(target.value === '' ? undefined : type === 'number' ? target.valueAsNumber : target.value)
          }
        />
      );
  }
}
