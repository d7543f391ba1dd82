import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { recheckConfinement } from '@/server/control/access/admit';
import { eventTableOf, type OpenedApplication, requireApplication, selectTables } from '@/server/control/applications';
import { type OpenedGroup, requireGroup } from '@/server/control/groups';
import { fromJson } from '@/server/control/metadata';
import { type CurrentRegistration, currentRegistrations, isForLogger } from '@/server/control/registrations';
import { requireNoEcho } from '@/server/control/verify/echo';
import { type RecordedChange, stanceOf, unsettledChanges } from '@/server/control/schema-changes/stance';
import { decodeUrlPart, parseUrl } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';
import type { CaptureSpec, Directive, ExtractedTable, ExtractSpec } from '@/server/pipeline/specs';
import { runSettings } from '@/server/schemas/run-settings';
import type { KnownWorker } from './identity';

/** What a worker is to run, as of one revision of its group or later. */
export interface Order {
  spec: CaptureSpec | ExtractSpec;
  /** Equal for two orders unless the worker must start again to go from one to the other. */
  digest: string;
  registrations: CurrentRegistration[];
}

/** These change as the worker runs, and it knows of that before the metadata does. */
const FOLLOWED_KEYS = new Set(['shape', 'directive', 'delivered']);

export async function readOrder(
  worker: Pick<KnownWorker, 'kind' | 'name' | 'group'>,
  untilEnd: boolean,
): Promise<Order> {
  const group = await requireGroup(worker.group);
  const registrations = await currentRegistrations(worker.group);
  const application = worker.kind === 'logger' ? undefined : await requireApplication(worker.name);
  if (application) await requireNoEcho(application);
  if (application) await recheckConfinement(worker.name, application.config.target);
  const spec = application
    ? extractSpec(application, group, registrations, await unsettledChanges(worker.name), untilEnd)
    : captureSpec(group, registrations, untilEnd);
  const digest = JSON.stringify([spec, application?.row.lastDirective], (key, value: unknown) =>
    FOLLOWED_KEYS.has(key) ? undefined : value,
  );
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
    log: folder,
    origin: fromJson<Checkpoint>(row.origin),
    tables: registrations.filter(isForLogger).map(({ schema, name, columns, shape, since }) => ({
      schema,
      name,
      columns,
      tableId: shape.tableId,
      since: since!.position,
    })),
    fileSwitch: { bytes: megabytes * 2 ** 20, seconds: minutes * 60, records },
    encoding: { compression: config.compression === 'lz4' ? 'lz4' : undefined, bits: config.encryption?.bits },
    untilEnd: untilEnd || config.mode === 'batch',
  };
}

function extractSpec(
  { row, config, target }: OpenedApplication,
  { source, folder }: OpenedGroup,
  registrations: CurrentRegistration[],
  unsettled: RecordedChange[],
  untilEnd: boolean,
): ExtractSpec {
  const origin = fromJson<Checkpoint | null>(row.origin);
  const directives = fromJson<Record<string, Directive>>(row.directives);
  const rangeOf = ({ logged, since, columns }: CurrentRegistration) => {
    if (config.mode !== 'real-time') return logged;
    return origin && { columns, since: origin.position > since!.position ? origin : since! };
  };
  const tables = selectTables(config, registrations).selected.flatMap(({ registration, map }): ExtractedTable[] => {
    const { id, shape } = registration;
    const range = rangeOf(registration);
    const stance = stanceOf(config, registration, { map }, unsettled);
    return range && stance
      ? [{ registrationId: id, shape, map, ...range, ...stance, directive: directives[qualifiedName(shape)] }]
      : [];
  });
  if (tables.length === 0) throw notSetUp(`${row.kind} ${row.name}`);
  return {
    source,
    log: folder,
    target: {
      ...target,
      delivered: row.checkpoint !== null && Object.keys(directives).length === 0,
      sourceDatabase: databaseOf(source.url),
    },
    tables,
    initialLoad: config.initialLoad,
    settings: { ...runSettings.parse(config), eventTable: eventTableOf(config, registrations) },
    untilEnd: untilEnd || config.idleSeconds === 0,
  };
}

const databaseOf = (url: string) => decodeUrlPart(parseUrl(url).pathname.slice(1));

function notSetUp(subject: string): TailraceError {
  return new TailraceError(
    'busy',
    `The ${subject} is not fully set up yet.`,
    'If no `tailrace apply` is running, run it again.',
  );
}
