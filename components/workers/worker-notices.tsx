import { TextLink } from '@/components/button';
import { Callout } from '@/components/callout';
import { Fix } from '@/components/fix';
import { withQuery } from '@/components/format';
import { workerPath } from '@/components/paths';
import type { WorkerStatus } from '@/server/control/status';

export function Notice({
  tone,
  title,
  message,
  fix,
}: {
  tone: 'warn' | 'bad';
  title: string;
  message: string;
  fix?: string | null;
}) {
  return (
    <Callout tone={tone}>
      <p>
        <span className="font-semibold">{title}.</span> {message}
      </p>
      {fix && <Fix text={fix} />}
    </Callout>
  );
}

/** The workers' last errors, and their source's warnings. */
export function WorkerNotices({ workers }: { workers: WorkerStatus[] }) {
  // A Logger and a real-time extraction report the same warnings of their source.
  const warnings = new Map(
    workers.flatMap(({ activity }) => activity?.source?.warnings ?? []).map((warning) => [warning.message, warning]),
  );
  return (
    <>
      {workers.map(({ kind, name, state, error, fix }) => {
        if (error === null) return null;
        const title = `${kind === 'logger' ? 'The Logger' : name} ${state === 'failed' ? 'has failed' : 'had an error'}`;
        return (
          <Notice
            key={`${kind}/${name}`}
            tone={state === 'failed' ? 'bad' : 'warn'}
            title={title}
            message={error}
            fix={fix}
          />
        );
      })}
      {workers
        .filter(({ notes }) => notes.length > 0)
        .map(({ kind, name, notes }) => (
          <Notice
            key={`${kind}/${name}`}
            tone="warn"
            title={notes.length > 1 ? `${notes.length} tables are not logged` : 'A table is not logged'}
            {...notes[0]!}
          />
        ))}
      {workers.flatMap((worker) =>
        (worker.decisions ?? []).map(({ about, message }) => (
          <Callout key={`${worker.name} ${about}`} tone="warn">
            <p>
              <span className="font-semibold">{worker.name} needs a decision.</span> {message}{' '}
              {about === 'parked-rows' ? (
                <TextLink href={`${workerPath(worker)}/parked`}>See the rows</TextLink>
              ) : (
                <TextLink href={`/schema-changes${withQuery({ application: worker.name })}`}>
                  Review the change
                </TextLink>
              )}
            </p>
          </Callout>
        )),
      )}
      {[...warnings.values()].map(({ name, result, message, fix }) => (
        <Notice
          key={message}
          tone={result === 'failed' ? 'bad' : 'warn'}
          title={`Source check ${name}`}
          message={message}
          fix={fix}
        />
      ))}
    </>
  );
}
