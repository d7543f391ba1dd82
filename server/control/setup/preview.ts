import type { TableShape } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { selectTables, targetSpecOf, UNREADABLE_FIX } from '@/server/control/applications';
import { parseConfig } from '@/server/control/config/document';
import { newId } from '@/server/control/config/plan-group';
import { currentRegistrations } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import { compileMapping } from '@/server/mapping/extraction-map';
import {
  type ApplicationConfig,
  applicationConfig,
  applicationKindFor,
  applicationSecretPaths,
} from '@/server/schemas/config';
import { plainMap } from '@/server/schemas/extraction-map';
import { TableIndex } from '@/server/schemas/table-pattern';
import { usingTarget } from '@/server/targets';
import { describeSourceTable, requireConnection } from './discovery';

export interface PreviewRequest {
  /** The application's. It need not exist. */
  name: string;
  /** Its keys, as in tailrace.yaml. */
  settings: Record<string, unknown>;
  table: string;
  /** Where to find the table, if its group does not exist yet. */
  source?: { connection: string; columns?: string[] };
}

/** The table, message or file that a source table would become. It changes nothing. */
export async function previewTarget(actor: Actor, request: PreviewRequest): Promise<{ title: string; text: string }[]> {
  authorize(actor, 'dba');
  const { kind, url } = await requireConnection(String(request.settings.target));
  // No preview depends on a secret, so none is sent anywhere for one.
  const settings = Object.entries(request.settings).filter(([key]) => !applicationSecretPaths.includes(key));
  const config = parseConfig(applicationConfig(kind), Object.fromEntries(settings), ['settings']);
  const shape = await mappedShape(actor, config, request);
  const definition = { name: request.name, kind: applicationKindFor(kind), config, template: {}, secrets: {} };
  return usingTarget(targetSpecOf(definition, url, newId()), async (target) => (await target.preview?.(shape)) ?? []);
}

async function mappedShape(
  actor: Actor,
  config: ApplicationConfig,
  { table, source }: PreviewRequest,
): Promise<TableShape> {
  if (source) {
    const shape = await describeSourceTable(actor, source.connection, table);
    return compileMapping(shape, { columns: source.columns, map: plainMap() }).shape;
  }
  const registrations = new TableIndex(await currentRegistrations(config.group)).find(table);
  const [found] = selectTables(config, registrations).selected;
  if (found)
    return compileMapping(found.registration.shape, { columns: found.registration.columns, map: found.map }).shape;
  throw new TailraceError('not-found', `These settings do not deliver ${table}.`, UNREADABLE_FIX);
}
