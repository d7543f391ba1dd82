'use client';

import { api } from '@/components/api';
import { SelectField } from '@/components/fields';
import { Section } from '@/components/page-header';
import { DeliveredTables, type GroupTable, useDeliveredTables } from './delivered-tables';
import type { FieldSpec } from './field-specs';
import { ReviewedForm } from './reviewed-form';
import type { Settings } from './settings';
import { SettingsFields } from './settings-fields';
import { TargetPreview } from './target-preview';
import { useDraft } from './use-draft';

interface Props {
  name: string;
  fields: FieldSpec[];
  stored: Settings;
  tables: GroupTable[];
  /** The connections of its target's kind. */
  targets: string[];
}

export function ApplicationEditor({ name, fields, stored, tables, targets }: Props) {
  const { values, setValues, patch, changed, saved } = useDraft(stored);
  const { maps } = useDeliveredTables(tables, values);
  return (
    <ReviewedForm
      title={`Change ${name}`}
      changed={changed}
      proposal={(dryRun) => api('PATCH /applications/{name}', { name, settings: patch, dryRun })}
      onApplied={saved}
    >
      <div className="grid items-start gap-5 xl:grid-cols-[minmax(0,6fr)_minmax(0,5fr)]">
        <div className="space-y-5">
          <div className="panel space-y-4 p-4">
            <SelectField
              label="Target"
              options={targets}
              value={values.target as string}
              onChange={({ target }) => setValues({ ...values, target: target.value })}
            />
            <SettingsFields fields={fields} values={values} onChange={setValues} />
          </div>
          <Section title="Tables">
            <DeliveredTables tables={tables} values={values} onChange={setValues} />
          </Section>
        </div>
        <TargetPreview tables={[...maps.keys()]} request={() => ({ name, settings: values })} />
      </div>
    </ReviewedForm>
  );
}
