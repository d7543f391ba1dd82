import { WorkerStateBadge } from '@/components/badge';
import { TextLink } from '@/components/button';
import { kindFacts } from '@/components/connection-kinds';
import type { Column } from '@/components/data-table';
import { capitalize } from '@/components/format';
import { workerPath } from '@/components/paths';
import type { WorkerStatus } from '@/server/control/status';
import type { ConnectionView } from '@/server/control/views/connection';
import { Lag, Rate } from './figures';

/** The columns of any list of workers, around its own. */
export function workerColumns<Row extends { worker: WorkerStatus }>(own: Column<Row>[]): Column<Row>[] {
  return [
    {
      title: 'Name',
      cell: ({ worker }) => (
        <TextLink href={workerPath(worker)} className="font-medium">
          {worker.name}
        </TextLink>
      ),
    },
    { title: 'State', cell: ({ worker }) => <WorkerStateBadge state={worker.state} /> },
    ...own,
    { title: 'Mode', cell: ({ worker }) => capitalize(worker.mode) },
    { title: 'Rate', numeric: true, cell: ({ worker }) => <Rate worker={worker} /> },
    { title: 'Lag', numeric: true, cell: ({ worker }) => <Lag worker={worker} /> },
  ];
}

export function ConnectionName({ connection: { name, kind, address } }: { connection: ConnectionView }) {
  return (
    <span title={address}>
      {name} <span className="ml-1 text-muted">{kindFacts(kind).title}</span>
    </span>
  );
}
