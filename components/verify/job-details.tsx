import { Badge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { Callout, ProblemNote } from '@/components/callout';
import { type Column, DataTable } from '@/components/data-table';
import { capitalize, formatCount, plural } from '@/components/format';
import { Section } from '@/components/page-header';
import { workerPath } from '@/components/paths';
import { ProgressBar } from '@/components/progress-bar';
import type { JobKind, JobState, JobView } from '@/server/control/verify/jobs';
import {
  type Cutover,
  DIFFERENCES,
  differencesIn,
  type Outcome,
  type TableVerdict,
  unmended,
  type VerifyProgress,
} from '@/server/schemas/verification';
import { describeProgress, summarize } from './wording';

const SHOWN_ROWS = 200;

export const JOB_TITLES: Record<JobKind, string> = { verify: 'Verification', repair: 'Repair', cutover: 'Cutover' };

const tones = {
  running: 'accent',
  equal: 'good',
  repaired: 'good',
  'cut-over': 'good',
  differs: 'warn',
  failed: 'bad',
  cancelled: 'neutral',
} as const;

export function JobBadge({ state }: { state: JobState }) {
  return (
    <Badge tone={tones[state]} dot>
      {capitalize(state.replace('-', ' '))}
    </Badge>
  );
}

export function JobDetails({ job: { kind, state, progress, outcome, error } }: { job: JobView }) {
  if (state === 'running') return <Running progress={progress ?? { stage: 'starting' }} />;
  if (!outcome) return error ? <ProblemNote problem={error} /> : <Callout>It was cancelled.</Callout>;
  const { cutover } = outcome;
  return (
    <div className="space-y-4">
      <Callout tone={unmended(outcome) > 0 ? 'warn' : 'good'}>
        {kind === 'cutover' && (
          <p className="font-medium">
            {cutover ? 'Cut over. Applications may now write to the target.' : 'Not cut over. Repair, then try again.'}
          </p>
        )}
        <p>{summarize(outcome)}</p>
        {cutover?.reverse && (
          <p>
            <TextLink href={workerPath({ kind: 'extraction', name: cutover.reverse })}>{cutover.reverse}</TextLink>{' '}
            carries the target&apos;s changes back to the source.
          </p>
        )}
      </Callout>
      <Tables outcome={outcome} />
      {cutover && <HandOver cutover={cutover} />}
    </div>
  );
}

function Running({ progress }: { progress: VerifyProgress }) {
  const { text, share } = describeProgress(progress);
  const percent = share === undefined ? undefined : Math.floor(100 * share);
  return (
    <div className="panel space-y-2 p-4">
      <p className="tabular-nums">{text}</p>
      <ProgressBar label="Progress" percent={percent} />
      {progress.waitingFor && <p className="text-xs wrap-anywhere text-warn">Waiting for {progress.waitingFor}.</p>}
    </div>
  );
}

/** The first of a long list. The API and the command line give it all. */
function ShortTable<Row>({ label, rows, columns }: { label: string; rows: Row[]; columns: Column<Row>[] }) {
  const footer = rows.length > SHOWN_ROWS && `The first ${SHOWN_ROWS} of ${formatCount(rows.length)}.`;
  return <DataTable label={label} rows={rows.slice(0, SHOWN_ROWS)} columns={columns} footer={footer} />;
}

function Tables({ outcome }: { outcome: Outcome }) {
  const tables = outcome.tables.toSorted((a, b) => differencesIn(b) - differencesIn(a));
  const samples = tables.flatMap(({ table, samples = [] }) => samples.map((sample) => ({ table, ...sample })));
  const counts = [...DIFFERENCES, ...(tables.some(({ repaired }) => repaired > 0) ? (['repaired'] as const) : [])];
  const count = (key: (typeof counts)[number]): Column<TableVerdict> => ({
    title: capitalize(key),
    numeric: true,
    cell: (table) => <span className={table[key] > 0 ? 'font-medium' : 'text-muted'}>{formatCount(table[key])}</span>,
  });
  return (
    <>
      <ShortTable
        label="Tables"
        rows={tables}
        columns={[
          {
            title: 'Table',
            fills: true,
            cell: ({ table, note }) => (
              <>
                {table}
                {note && <span className="block text-xs text-muted">{note}</span>}
              </>
            ),
          },
          { title: 'Rows', numeric: true, cell: ({ rows }) => formatCount(rows) },
          ...counts.map(count),
        ]}
      />
      {samples.length > 0 && (
        <Section title="Sample rows" note="Up to ten of each kind for a table">
          <ShortTable
            label="Sample rows"
            rows={samples}
            columns={[
              { title: 'Table', cell: ({ table }) => table },
              { title: 'In the target', cell: ({ kind }) => capitalize(kind) },
              { title: 'Key', wraps: true, cell: ({ key }) => <code className="text-xs wrap-anywhere">{key}</code> },
              { title: 'Columns that differ', fills: true, cell: ({ columns }) => columns?.join(', ') },
            ]}
          />
        </Section>
      )}
    </>
  );
}

function HandOver({ cutover: { counters, notCarried } }: { cutover: Cutover }) {
  return (
    <>
      {counters.length > 0 && (
        <Section title="Sequences" note="Each is past every value that the source gave out">
          <ShortTable
            label="Sequences"
            rows={counters}
            columns={[
              { title: 'Name', fills: true, cell: ({ name }) => name },
              { title: 'Next value', numeric: true, cell: ({ next }) => next },
            ]}
          />
        </Section>
      )}
      {notCarried.length > 0 && (
        <Section title="Not carried" note={`The target lacks ${plural(notCarried.length, 'object')} of the source's`}>
          <ShortTable
            label="Not carried"
            rows={notCarried}
            columns={[
              { title: 'Kind', cell: ({ kind }) => capitalize(kind) },
              { title: 'Name', fills: true, cell: ({ name }) => name },
            ]}
          />
        </Section>
      )}
    </>
  );
}
