import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { requireApplication, selectTables } from '@/server/control/applications';
import { type OpenedGroup, requireGroup } from '@/server/control/groups';
import { fromJson, metadata } from '@/server/control/metadata';
import { type CurrentRegistration, currentRegistrations, isForLogger } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import type { CaptureSpec, ExtractedTable, ExtractSpec } from '@/server/pipeline/specs';
import type { KnownWorker } from './identity';

/** What a worker is to run, as of one revision of its group or later. */
export interface Order {
  spec: CaptureSpec | ExtractSpec;
  /** Equal for two orders unless the worker must start again to go from one to the other. */
  digest: string;
  registrations: CurrentRegistration[];
}

export async function readRevisions(): Promise<Map<string, number>> {
  const groups = await (await metadata()).group.findMany({ select: { name: true, revision: true } });
  return new Map(groups.map(({ name, revision }) => [name, revision]));
}

export async function readOrder(
  worker: Pick<KnownWorker, 'kind' | 'name' | 'group'>,
  untilEnd: boolean,
): Promise<Order> {
  const group = await requireGroup(worker.group);
  const registrations = await currentRegistrations(worker.group);
  const spec =
    worker.kind === 'logger'
      ? captureSpec(group, registrations, untilEnd)
      : await extractSpec(worker.name, group, registrations, untilEnd);
  // A new version of a shape comes in the stream.
  const digest = JSON.stringify(spec, (key, value: unknown) => (key === 'shape' ? undefined : value));
  return { spec, digest, registrations };
}

function captureSpec(
  { row, config, source, folder }: OpenedGroup,
  registrations: CurrentRegistration[],
  untilEnd: boolean,
): CaptureSpec {
  const { megabytes, minutes, records } = config.fileSwitch;
  if (!row.origin) throw notSetUp(`group ${row.name}`);
  return {
    source,
    logPath: folder.path,
    origin: fromJson<Checkpoint>(row.origin),
    tables: registrations
      .filter(isForLogger)
      .map(({ schema, name, columns, shape, since }) => ({
        schema,
        name,
        columns,
        tableId: shape.tableId,
        since: since!.position,
      })),
    fileSwitch: { bytes: megabytes * 2 ** 20, seconds: minutes * 60, records },
    untilEnd: untilEnd || config.mode === 'batch',
  };
}

async function extractSpec(
  name: string,
  { source, folder }: OpenedGroup,
  registrations: CurrentRegistration[],
  untilEnd: boolean,
): Promise<ExtractSpec> {
  const { row, config, target } = await requireApplication(name);
  const origin = fromJson<Checkpoint | null>(row.origin);
  const reloads = fromJson<Record<string, number>>(row.reloads);
  const rangeOf = ({ logged, since, columns }: CurrentRegistration) => {
    if (config.mode !== 'real-time') return logged;
    return origin && { columns, since: origin.position > since!.position ? origin : since! };
  };
  const tables = selectTables(config, registrations).selected.flatMap(({ registration, map }): ExtractedTable[] => {
    const { id, shape } = registration;
    const range = rangeOf(registration);
    return range ? [{ registrationId: id, shape, map, ...range, reloads: reloads[qualifiedName(shape)] ?? 0 }] : [];
  });
  if (tables.length === 0) throw notSetUp(`${row.kind} ${name}`);
  return { source, logPath: folder.path, target, tables, initialLoad: config.initialLoad, untilEnd };
}

function notSetUp(subject: string): TailraceError {
  return new TailraceError(
    'busy',
    `The ${subject} is not fully set up yet.`,
    'If no `tailrace apply` is running, run it again.',
  );
}
