'use client';

import { FileUp, FolderUp, LoaderCircle } from 'lucide-react';
import { useState } from 'react';
import { api, type ApiOutput } from '@/components/api';
import { ProblemNote } from '@/components/callout';
import { FileChooser } from '@/components/file-chooser';
import { useAction } from '@/components/use-action';
import { MAX_IMPORT_BYTES, MAX_IMPORT_FILES, mayHoldSettings } from '@/server/schemas/import';
import { ImportReport } from './import-report';

async function upload(chosen: File[]): Promise<ApiOutput<'POST /import'>> {
  const wanted = chosen.filter(({ webkitRelativePath: path }) => !path || mayHoldSettings(path));
  if (wanted.length > MAX_IMPORT_FILES || wanted.reduce((sum, { size }) => sum + size, 0) > MAX_IMPORT_BYTES) {
    throw new Error(
      `That is over ${MAX_IMPORT_FILES} files or ${MAX_IMPORT_BYTES >> 20} MB. Choose only the configuration files.`,
    );
  }
  const files = wanted.map(async (file) => ({
    name: file.webkitRelativePath.replace(/^[^/]*\//, '') || file.name,
    // The API takes no NUL, and the import then says which file is not UTF-8.
    text: (await file.text()).replaceAll('\0', '\uFFFD'),
  }));
  return api('POST /import', { files: await Promise.all(files) });
}

export function Importer() {
  const { run, pending, problem } = useAction({ refresh: false });
  const [result, setResult] = useState<ApiOutput<'POST /import'>>();
  const [over, setOver] = useState(false);
  const take = (files: FileList | null) => {
    const chosen = [...(files ?? [])];
    if (chosen.length === 0) return;
    setResult(undefined);
    run(async () => setResult(await upload(chosen)));
  };
  return (
    <>
      <div
        className={`panel flex flex-wrap items-center justify-between gap-4 border-dashed p-4 ${over ? 'border-accent bg-accent-soft' : 'border-line-strong'}`}
        onDragOver={(event) => (event.preventDefault(), setOver(true))}
        onDragLeave={() => setOver(false)}
        onDrop={(event) => (event.preventDefault(), setOver(false), take(event.dataTransfer.files))}
      >
        <div>
          <p className="font-medium">
            Drop pwxccl.cfg, dbmover.cfg, the Publisher’s .cfg files and producer.properties here
          </p>
          <p className="text-muted">Nothing is stored or applied, and no password is copied.</p>
        </div>
        <div className="flex items-center gap-2">
          {pending && <LoaderCircle aria-label="Importing" className="icon animate-spin" />}
          <FileChooser multiple onChoose={take}>
            <FileUp /> Choose files
          </FileChooser>
          <FileChooser {...{ webkitdirectory: '' }} onChoose={take}>
            <FolderUp /> Choose a folder
          </FileChooser>
        </div>
      </div>
      <ProblemNote problem={problem} />
      {result && <ImportReport result={result} />}
    </>
  );
}
