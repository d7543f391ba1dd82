'use client';

import { api } from '@/components/api';
import type { FieldSpec } from './field-specs';
import { ReviewedForm } from './reviewed-form';
import type { Settings } from './settings';
import { SettingsFields } from './settings-fields';
import { useDraft } from './use-draft';

export function GroupEditor({ name, fields, stored }: { name: string; fields: FieldSpec[]; stored: Settings }) {
  const { values, setValues, patch, changed, saved } = useDraft(stored);
  return (
    <ReviewedForm
      title={`Change the group ${name}`}
      changed={changed}
      proposal={(dryRun) => api('PATCH /groups/{name}', { name, settings: patch, dryRun })}
      onApplied={saved}
    >
      <div className="panel p-4">
        <SettingsFields unfolded fields={fields} values={values} onChange={setValues} />
      </div>
    </ReviewedForm>
  );
}
