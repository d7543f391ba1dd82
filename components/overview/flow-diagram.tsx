import type { WorkerStatus } from '@/server/control/status';
import type { Flow } from '@/server/control/views/overview';
import { Notice } from './notice';
import { DeliveryStep, LoggerStep, SourceStep } from './steps';
import { type Rates, workerKey, workersOf } from './use-live-flows';

/** Source, Logger and deliveries: side by side on wide screens, stacked on narrow ones. */
export function FlowDiagram({ flow, rates, live }: { flow: Flow; rates: Rates; live: boolean }) {
  const ratesOf = (worker: WorkerStatus) => rates[workerKey(worker)] ?? [];
  const flowing = (worker: WorkerStatus) => live && worker.rowsPerSecond > 0;
  return (
    <section aria-label={`Group ${flow.group}`} className="space-y-2 pt-1">
      <h2 className="text-[15px] font-semibold wrap-anywhere">{flow.group}</h2>
      <div className="grid grid-cols-1 items-start lg:grid-cols-[minmax(0,5fr)_minmax(0,7fr)_minmax(0,8fr)]">
        <SourceStep flow={flow} />
        <div className="flex max-lg:flex-col lg:items-start">
          <Pipe flowing={flowing(flow.logger)} />
          <LoggerStep flow={flow} rates={ratesOf(flow.logger)} />
        </div>
        <ul className="lg:space-y-3">
          {flow.deliveries.map((delivery) => (
            <li key={delivery.worker.name} className="group relative flex max-lg:flex-col lg:items-start">
              <span className="absolute top-[30px] left-3 h-[calc(100%+0.75rem)] w-0.5 bg-line-strong group-last:hidden max-lg:hidden" />
              <Pipe flowing={flowing(delivery.worker)} className="lg:group-not-first:ml-3 lg:group-not-first:w-5" />
              <DeliveryStep delivery={delivery} rates={ratesOf(delivery.worker)} />
            </li>
          ))}
          {flow.deliveries.length === 0 && (
            <li className="mt-3 rounded-lg border border-dashed border-line-strong p-3 text-muted lg:mt-0 lg:ml-8">
              Nothing delivers these changes yet. Add an extraction of this group to{' '}
              <code className="text-xs text-ink">tailrace.yaml</code>.
            </li>
          )}
        </ul>
      </div>
      <Notices flow={flow} />
    </section>
  );
}

function Pipe({ flowing, className = '' }: { flowing: boolean; className?: string }) {
  return (
    <span
      data-flowing={flowing}
      className={`pipe shrink-0 max-lg:ml-[30px] max-lg:h-5 max-lg:w-0.5 lg:mt-[30px] lg:h-0.5 lg:w-8 ${className}`}
    />
  );
}

function Notices({ flow }: { flow: Flow }) {
  const workers = workersOf(flow);
  // A Logger and a real-time extraction report the same warnings of their source.
  const warnings = new Map(
    workers.flatMap(({ activity }) => activity?.source?.warnings ?? []).map((warning) => [warning.message, warning]),
  );
  return (
    <>
      {workers.map((worker) => {
        if (worker.error === null) return null;
        const name = worker.kind === 'logger' ? 'The Logger' : worker.name;
        const failed = worker.state === 'failed';
        return (
          <Notice
            key={workerKey(worker)}
            tone={failed ? 'bad' : 'warn'}
            title={`${name} ${failed ? 'has failed' : 'had an error'}`}
            message={worker.error}
            fix={worker.fix}
          />
        );
      })}
      {[...warnings.values()].map(({ name, result, message, fix }) => (
        <Notice
          key={message}
          tone={result === 'failed' ? 'bad' : 'warn'}
          title={`Source check: ${name}`}
          message={message}
          fix={fix}
        />
      ))}
    </>
  );
}
