'use client';

import { Upload } from 'lucide-react';
import { useState } from 'react';
import { api } from '@/components/api';
import { Button } from '@/components/button';
import { Callout } from '@/components/callout';
import { CheckboxField } from '@/components/fields';
import { FileChooser } from '@/components/file-chooser';
import { ConfigDownload } from './config-download';
import { ReviewDialog } from './plan-review';

const EXAMPLE = `connections:
  shop: { url: "postgres://cdc:password@db1/shop" }
  warehouse: { url: "postgres://etl:password@db2/warehouse" }
groups:
  shop: { connection: shop, tables: ["public.*"] }
extractions:
  to-warehouse: { group: shop, target: warehouse }`;

/** `exported` is the stored config as YAML. */
export function ConfigEditor({ exported }: { exported: string }) {
  const [edited, setEdited] = useState<string>();
  const [prune, setPrune] = useState(false);
  const [stage, setStage] = useState<'editing' | 'reviewing' | 'applied'>('editing');
  const config = edited ?? exported;
  const edit = (text: string) => {
    setEdited(text);
    setStage('editing');
  };
  return (
    <div className="space-y-3">
      <div className="panel">
        <div className="flex flex-wrap items-center gap-1 border-b py-1.5 pr-2 pl-4">
          <label htmlFor="config" className="mr-auto font-mono text-xs font-medium">
            tailrace.yaml
          </label>
          <FileChooser small accept=".yaml,.yml" onChoose={(files) => void files?.[0]?.text().then(edit)}>
            <Upload /> Open a file
          </FileChooser>
          {exported && <ConfigDownload small yaml={exported} label="Export" />}
        </div>
        <textarea
          id="config"
          spellCheck={false}
          wrap="off"
          placeholder={EXAMPLE}
          className="block h-[55dvh] w-full rounded-b-lg px-4 py-3 font-mono text-xs/5 -outline-offset-2 placeholder:text-muted"
          value={config}
          onChange={({ target }) => edit(target.value)}
        />
      </div>
      {stage === 'applied' && <Callout tone="good">Applied. This is now the stored config.</Callout>}
      <div className="flex flex-wrap items-start justify-between gap-4">
        <CheckboxField
          label="Remove what this config lacks"
          hint="Otherwise it only adds and changes."
          checked={prune}
          onChange={({ target }) => setPrune(target.checked)}
        />
        <Button variant="primary" disabled={config.trim() === ''} onClick={() => setStage('reviewing')}>
          Plan
        </Button>
      </div>
      {stage === 'reviewing' && (
        <ReviewDialog
          title="Plan"
          proposal={(dryRun) => api(dryRun ? 'POST /config/plan' : 'POST /config/apply', { config, prune })}
          onClose={() => setStage('editing')}
          onApplied={() => {
            setEdited(undefined);
            setPrune(false);
            setStage('applied');
          }}
        />
      )}
    </div>
  );
}
