'use client';

import { api } from '@/components/api';
import { Callout } from '@/components/callout';
import { DataTable } from '@/components/data-table';
import { ActionButton, FormDialog } from '@/components/dialog';
import { TextField } from '@/components/fields';
import { capitalize, plural } from '@/components/format';
import { Section } from '@/components/page-header';
import { ResultButton } from './result-button';
import { describeExpiry } from './retention-text';
import { Tool, Tools } from './tool';

interface Props {
  name: string;
  dba: boolean;
}

const done = (text: string) => <Callout tone="good">{text}</Callout>;

export function LoggerTools({ name, dba }: Props) {
  const cycle = () =>
    api('POST /groups/{name}/cycle', { name }).then(() => done('Everything committed so far is logged.'));
  const switchFile = async () => {
    const { closed } = await api('POST /groups/{name}/switch', { name });
    return closed === null ? <Callout>No open log file holds a change.</Callout> : done(`Closed log file ${closed}.`);
  };
  const shutDown = () => api('POST /groups/{name}/shutdown', { name, afterCycle: true });
  return (
    <Section title="Commands">
      <Tools>
        <Tool title="Cycle" button={<ResultButton label="Run a cycle" title="Cycle" action={cycle} />}>
          Logs everything committed so far, even if the Logger is stopped or in batch mode.
        </Tool>
        <Tool title="File switch" button={<ResultButton label="Switch file" title="File switch" action={switchFile} />}>
          Closes the open log file, so that batch extractions see it.
        </Tool>
        <Tool title="Shut down after a last cycle" button={<ActionButton label="Shut down" action={shutDown} />}>
          Logs everything committed so far, closes the file and stays stopped.
        </Tool>
        {dba && (
          <Tool title="Special start" button={<SpecialStart name={name} />}>
            Keeps the log files, but skips a stretch of the source’s log that cannot be read.
          </Tool>
        )}
      </Tools>
    </Section>
  );
}

function SpecialStart({ name }: { name: string }) {
  return (
    <FormDialog
      label={<span className="text-bad">Special start…</span>}
      title={`Special start of ${name}`}
      submit="Skip changes"
      submitVariant="danger"
      onSubmit={({ sequence = '', restart = '' }) =>
        api('POST /groups/{name}/special-start', {
          name,
          tokens: sequence || restart ? { sequence, restart } : undefined,
        })
      }
    >
      <p>
        Changes before the new place that are not logged yet are lost. Each extraction and publisher stops there, until
        you reload it or move its tokens on.
      </p>
      <TextField name="sequence" label="Sequence token" hint="Leave both empty to go on from now." mono />
      <TextField name="restart" label="Restart token" mono />
    </FormDialog>
  );
}

export function CdctTools({ name, dba }: Props) {
  const check = async () => {
    const { findings } = await api('POST /groups/{name}/cdct/check', { name });
    if (findings.length === 0) return done('Every log file is sound.');
    return (
      <DataTable
        label="Findings"
        rows={findings}
        columns={[
          { title: 'File', cell: ({ file }) => file.split('/').at(-1) },
          { title: 'Finding', cell: ({ kind }) => capitalize(kind) },
          { title: 'Detail', fills: true, cell: ({ message }) => <span className="wrap-anywhere">{message}</span> },
        ]}
      />
    );
  };
  const expire = async () => done(describeExpiry(await api('POST /groups/{name}/cdct/expire', { name })));
  const rebuild = async () =>
    done(`The CDCT lists ${plural((await api('POST /groups/{name}/cdct/rebuild', { name })).files, 'file')}.`);
  return (
    <Section title="Log files and CDCT">
      <Tools>
        <Tool title="Check" button={<ResultButton label="Check files" title="Log file check" wide action={check} />}>
          Reads every log file, and lists those that are orphaned, missing or damaged.
        </Tool>
        <Tool title="Retention" button={<ResultButton label="Delete expired" title="Retention" action={expire} />}>
          Deletes expired files now. A running Logger does this by itself.
        </Tool>
        {dba && (
          <>
            <Tool title="Rebuild" button={<ResultButton label="Rebuild" title="Rebuild" action={rebuild} />}>
              Writes the CDCT again from the log files alone.
            </Tool>
            <Tool title="Backup" button={<BackupButtons name={name} />}>
              A copy of the CDCT. That of an encrypted log can be restored only with its password.
            </Tool>
          </>
        )}
      </Tools>
    </Section>
  );
}

function BackupButtons({ name }: { name: string }) {
  const download = async () => {
    const backup = new Blob([JSON.stringify(await api('GET /groups/{name}/cdct/backup', { name }))]);
    const href = URL.createObjectURL(backup);
    Object.assign(document.createElement('a'), { href, download: `${name}-cdct.json` }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <>
      <ActionButton label="Download" action={download} />
      <FormDialog
        label="Restore…"
        title={`Restore the CDCT of ${name}`}
        submit="Restore"
        onSubmit={async ({ password }, data) =>
          api('POST /groups/{name}/cdct/restore', {
            name,
            backup: await (data.get('backup') as File).text(),
            password: password || undefined,
          })
        }
      >
        <TextField name="backup" label="Backup" type="file" accept=".json" required />
        <TextField name="password" label="Password" type="password" hint="Only for an encrypted log." />
      </FormDialog>
    </>
  );
}
