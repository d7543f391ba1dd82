'use client';

import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { api } from '@/components/api';
import { TextLink } from '@/components/button';
import { Callout } from '@/components/callout';
import { CheckboxField, SelectField, TextField } from '@/components/fields';
import { withQuery } from '@/components/format';
import { mappingsPath, registrationPath } from '@/components/paths';
import { FULL_IDENTITY } from '@/components/registrations/source-tables';
import { ReviewedForm } from '@/components/settings/reviewed-form';
import type { MappingDetail } from '@/server/control/mappings/views';
import { MIN_MASK_KEY_LENGTH, type Style } from '@/server/schemas/mapping';
import { ColumnTables } from './column-tables';
import { draftOf, mappingOf, repeatedName } from './draft';
import { MappingPreview } from './mapping-preview';
import { STYLE_NAMES } from './summary';

const STYLE_HINTS: Record<Style, string> = {
  mirror: 'The target has the rows that the source has.',
  'soft-delete': 'A deleted row stays, with the time of its deletion.',
  history: 'Each change adds a row. None is changed or removed.',
};

interface Props {
  worker: { kind: string; name: string };
  group: string;
  sourceKind: string;
  detail: MappingDetail;
}

export function MappingEditor({ worker, group, sourceKind, detail }: Props) {
  const { name } = worker;
  const { table, maps, registrationId, delivered, hasMaskKey } = detail;
  const router = useRouter();
  const [stored] = useState(() => draftOf(detail.mapping, maps[detail.mapping.map]!));
  const [draft, setDraft] = useState(stored);
  const [maskKey, setMaskKey] = useState('');
  const [mapping, inputs, style] = [mappingOf(draft), maps[draft.map]!, draft.style ?? 'mirror'];
  const needsKey = !hasMaskKey && Object.values(mapping.columns ?? {}).some(({ mask }) => mask === 'hash');
  const repeated = repeatedName(draft, inputs);

  return (
    <ReviewedForm
      title={`Save the mapping of ${table}`}
      changed={repeated === undefined && (!delivered || JSON.stringify(mapping) !== JSON.stringify(mappingOf(stored)))}
      proposal={(dryRun) =>
        api('PUT /applications/{name}/mappings', { name, table, mapping, dryRun, ...(needsKey && { maskKey }) })
      }
      onApplied={() => {
        router.push(mappingsPath(worker));
        router.refresh();
      }}
    >
      <div className="panel grid gap-4 p-4 md:grid-cols-3">
        <SelectField
          label="Extraction map"
          hint={
            <>
              It chooses columns and splits records.{' '}
              {registrationId && (
                <TextLink href={`${registrationPath(registrationId)}/map${withQuery({ name: draft.map })}`}>
                  Edit it
                </TextLink>
              )}
            </>
          }
          options={Object.keys(maps)}
          value={draft.map}
          onChange={({ target }) => setDraft({ ...draft, map: target.value })}
        />
        <TextField
          label="Target name"
          hint="A table, or schema.table. Empty keeps the source’s."
          value={draft.targetName ?? ''}
          onChange={({ target }) => setDraft({ ...draft, targetName: target.value })}
        />
        <SelectField
          label="Apply style"
          hint={STYLE_HINTS[style]}
          options={Object.entries(STYLE_NAMES).map(([value, label]) => ({ value, label }))}
          value={style}
          onChange={({ target }) => setDraft({ ...draft, style: target.value as Style })}
        />
        <TextField
          mono
          label="Row filter"
          hint="Only rows for which this is true are delivered, as in: country = 'DE' AND amount > 0"
          className="md:col-span-3"
          value={draft.filter ?? ''}
          onChange={({ target }) => setDraft({ ...draft, filter: target.value })}
        />
        {draft.register && sourceKind === 'postgres' && (
          <CheckboxField
            {...FULL_IDENTITY}
            className="md:col-span-3"
            checked={draft.replicaIdentity === 'full'}
            onChange={({ target }) => setDraft({ ...draft, replicaIdentity: target.checked ? 'full' : undefined })}
          />
        )}
      </div>
      <ColumnTables inputs={inputs} draft={draft} onChange={setDraft} />
      {repeated !== undefined && (
        <Callout tone="bad">There is already a column {repeated}. Choose another name.</Callout>
      )}
      {needsKey && (
        <TextField
          label="Mask key"
          type="password"
          required
          minLength={MIN_MASK_KEY_LENGTH}
          autoComplete="new-password"
          hint={`A long random secret for the hashes of ${name}. It is stored encrypted and never shown again, so keep a copy.`}
          className="max-w-lg"
          value={maskKey}
          onChange={({ target }) => setMaskKey(target.value)}
        />
      )}
      <MappingPreview name={name} group={group} table={table} mapping={mapping} />
    </ReviewedForm>
  );
}
