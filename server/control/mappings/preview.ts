import { randomBytes } from 'node:crypto';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication, UNREADABLE_FIX } from '@/server/control/applications';
import { type ChangeView, mappedViews } from '@/server/control/browse/change-view';
import { newestChanges } from '@/server/control/browse/row-test';
import { declaredDefinitions, readStoredDefinitions } from '@/server/control/config/definitions';
import type { ConfigDocument } from '@/server/control/config/document';
import { notFound } from '@/server/control/groups';
import { type Problem, TailraceError, toProblem } from '@/server/errors';
import type { CompiledMapping } from '@/server/mapping/extraction-map';
import { compileDelivery } from '@/server/pipeline/delivery';
import type { ApplicationConfig } from '@/server/schemas/config';
import type { MappingConfig } from '@/server/schemas/mapping';
import { mappingsOf } from './plan';
import { findSource } from './views';

const TRIED_CHANGES = 100;
const SHOWN_CHANGES = 10;
const SHOWN_PROBLEMS = 3;
/** With the real key, a preview would tell the hash of any value that someone cares to guess. */
const STAND_IN_KEY = randomBytes(32).toString('hex');

export interface MappingPreview {
  columns: { name: string; nativeType: string; key: boolean }[];
  /** The newest of those that are delivered. */
  changes: ChangeView[];
  /** How many logged changes were mapped, how many the filter left out, and how many would stop delivery. */
  tried: number;
  filtered: number;
  refused: number;
  problems: Problem[];
}

export interface PreviewRequest {
  table: string;
  /** To try in place of the table's own. */
  mapping?: MappingConfig;
  /** A config that defines the application, to try in place of what is stored. */
  document?: ConfigDocument;
  /** False only checks the mapping, and reads no row. */
  rows?: boolean;
}

/** A table's newest logged changes as a mapping delivers them. It shows nothing of what the mapping hides. */
export async function previewMapping(
  actor: Actor,
  name: string,
  request: PreviewRequest,
  signal?: AbortSignal,
): Promise<MappingPreview> {
  authorize(actor, 'dba');
  const config = await configOf(name, request.document);
  const { registration, mapping: own } = await findSource(actor, config, request.table);
  const table = qualifiedName(registration);
  const entry = { name: table, ...(request.mapping ?? own) };
  // Saving it would have the source log whole rows.
  const today = entry.replicaIdentity ? { ...registration.shape, fullImages: true } : registration.shape;
  const tried = { ...config, tables: [entry], exclude: [], maskKey: STAND_IN_KEY };
  const [mapping] = mappingsOf(tried, [{ ...registration, shape: today }]);
  if (!mapping) throw new TailraceError('not-found', `${name} cannot read ${table}.`, UNREADABLE_FIX);
  const { shape } = compileDelivery(mapping.shape, mapping, config);

  const changes = request.rows === false ? [] : await newestChanges(actor, config.group, table, TRIED_CHANGES, signal);
  const compiled = new Map<TableShape, CompiledMapping>();
  const problems: Problem[] = [];
  const delivered = changes.flatMap((change) => {
    const { shape: logged } = change.cursor;
    try {
      compiled.set(logged, compiled.get(logged) ?? compileDelivery(logged, mapping, config));
      return [mappedViews(change, compiled.get(logged)!).reverse()];
    } catch (error) {
      if (!(error instanceof TailraceError)) throw error;
      problems.push(toProblem(error));
      return [];
    }
  });
  return {
    columns: shape.columns.map(({ name, nativeType }, at) => ({ name, nativeType, key: shape.key.includes(at) })),
    changes: delivered.flat().slice(0, SHOWN_CHANGES),
    tried: changes.length,
    filtered: delivered.filter((views) => views.length === 0).length,
    refused: problems.length,
    problems: [...new Map(problems.map((problem) => [problem.message, problem])).values()].slice(0, SHOWN_PROBLEMS),
  };
}

async function configOf(name: string, document: ConfigDocument | undefined): Promise<ApplicationConfig> {
  if (!document) return (await requireApplication(name)).config;
  const { applications } = declaredDefinitions(document, await readStoredDefinitions());
  const found = applications.get(name);
  if (!found) throw notFound('extraction or publisher', name, [...applications.values()]);
  return found.config;
}
