import { Plus } from 'lucide-react';
import { LinkButton } from '@/components/button';
import { withQuery } from '@/components/format';
import { WorkerNotices } from '@/components/workers/worker-notices';
import type { WorkerStatus } from '@/server/control/status';
import type { Flow } from '@/server/control/views/overview';
import { DeliveryStep, LoggerStep, SourceStep } from './steps';
import { type Rates, workerKey, workersOf } from './use-live-flows';

interface Props {
  flow: Flow;
  rates: Rates;
  live: boolean;
  mayDefine: boolean;
}

/** Source, Logger and deliveries: side by side on wide screens, stacked on narrow ones. */
export function FlowDiagram({ flow, rates, live, mayDefine }: Props) {
  const ratesOf = (worker: WorkerStatus) => rates[workerKey(worker)] ?? [];
  const flowing = (worker: WorkerStatus) => live && worker.rowsPerSecond > 0;
  return (
    <section aria-label={`Group ${flow.group}`} className="space-y-2 pt-1">
      <div className="flex items-end justify-between gap-3">
        <h2 className="text-[15px] font-semibold wrap-anywhere">{flow.group}</h2>
        {mayDefine && (
          <LinkButton variant="quiet" small href={`/setup${withQuery({ group: flow.group })}`}>
            <Plus /> Add a target
          </LinkButton>
        )}
      </div>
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
              Nothing delivers these changes yet. They wait in the log files.
            </li>
          )}
        </ul>
      </div>
      <WorkerNotices workers={workersOf(flow)} />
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
