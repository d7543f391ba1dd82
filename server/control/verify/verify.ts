import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication } from '@/server/control/applications';
import { audit } from '@/server/control/audit';
import { chooseTables, readStanding } from '@/server/control/tokens/standing';
import { waitFor } from '@/server/control/wait';
import { whileStopped } from '@/server/control/workers/adoption';
import { type KnownWorker, requireWorker } from '@/server/control/workers/identity';
import { readWorker } from '@/server/control/workers/lease';
import { readOrder } from '@/server/control/workers/orders';
import { TailraceError } from '@/server/errors';
import { compileMapping } from '@/server/mapping/extraction-map';
import type { ExtractedTable, ExtractSpec } from '@/server/pipeline/specs';
import { compare, type CompareOptions, newSeed } from '@/server/pipeline/verify/compare';
import { emptyVerdict } from '@/server/pipeline/verify/compared-table';
import { KeySet } from '@/server/pipeline/verify/key-set';
import { repair } from '@/server/pipeline/verify/repair';
import { differencesIn, type TableVerdict, type Verdict, type VerifyRequest } from '@/server/schemas/verification';
import { requireRowTarget } from '@/server/targets/reading';
import { ChangeAccess, isRunning } from './changes';
import { beginJob, type Job, type JobContext, listJobs } from './jobs';

const CASCADE_WAIT_MS = 30_000;

/** An extraction with rows to compare, as its worker would run it. */
export interface Subject {
  worker: KnownWorker;
  spec: ExtractSpec;
}

export async function readSubject(name: string): Promise<Subject> {
  requireRowTarget((await requireApplication(name)).target);
  const worker = await requireWorker(name, 'extraction');
  return { worker, spec: (await readOrder(worker, false)).spec as ExtractSpec };
}

/** Checks the request, and records the comparison as under way. The caller runs it. */
export async function beginVerify(actor: Actor, name: string, request: VerifyRequest): Promise<Job> {
  authorize(actor, request.repair ? 'dba' : 'operator');
  const { worker, spec } = await readSubject(name);
  if (request.repair) await requireNotCutOver(actor, worker);
  const chosen = new Set(chooseTables(await readStanding(name), request.tables).map(qualifiedName));
  const subject = { worker, spec: only(spec, (table) => chosen.has(table)) };
  return beginJob(actor, name, request.repair ? 'repair' : 'verify', async (context) => {
    const verdict = await verify(actor, subject, request, context);
    const repaired = verdict.tables.filter((table) => table.repaired > 0);
    const after = Object.fromEntries(repaired.map((table) => [table.table, table.repaired]));
    if (repaired.length > 0) await audit(actor, 'repaired', `extraction ${name}`, { after });
    return verdict;
  });
}

async function requireNotCutOver(actor: Actor, worker: KnownWorker): Promise<void> {
  const wasCutOver = (await listJobs(actor, worker.name)).some(({ state }) => state === 'cut-over');
  if (!wasCutOver || !(await readWorker(worker))?.paused) return;
  throw new TailraceError(
    'prerequisite',
    `${worker.name} has been cut over, so a repair would undo what applications have written to its target.`,
    `If the source is in charge again, run \`tailrace restart ${worker.name}\` first.`,
  );
}

export async function verify(
  actor: Actor,
  { worker, spec: whole }: Subject,
  request: Pick<VerifyRequest, 'repair' | 'rowsPerSecond'>,
  context: JobContext,
): Promise<Verdict> {
  const optionsFor = (spec: ExtractSpec): CompareOptions => ({
    ...context,
    rowsPerSecond: request.rowsPerSecond,
    withChanges: changeAccess({ worker, spec }, context).withChanges,
  });
  const spec = { ...whole, tables: whole.tables.filter((table) => !keepsHistory(table)) };
  const skipped = whole.tables.filter(keepsHistory).map(({ shape }) => ({
    ...emptyVerdict(qualifiedName(shape)),
    note: 'Not compared: it is a history table, with a row for each change.',
  }));
  if (spec.tables.length === 0) return { position: '', pendingChanges: 0, tables: skipped };

  const [seed, differing] = [newSeed(), spec.tables[0]!.shape.database === 'mysql' ? new KeySet() : undefined];
  const { doubtful, ...verdict } = await compare(spec, { ...optionsFor(spec), seed, differing });
  const revise = ({ tables }: Verdict) => {
    const revised = new Map(tables.map((table) => [table.table, table]));
    verdict.tables = verdict.tables.map((table) => revised.get(table.table) ?? table);
  };
  const tablesWhere = (test: (table: TableVerdict) => boolean) => {
    const names = new Set(verdict.tables.filter(test).map(({ table }) => table));
    return only(spec, (table) => names.has(table));
  };

  // Once the target has run those cascades, a row that differs again is really wrong.
  const among = doubtful.length > 0 && (await catchesUp(actor, worker, context)) ? differing : undefined;
  const unsure = tablesWhere(({ table }) => doubtful.includes(table));
  if (among) revise(await compare(unsure, { ...optionsFor(unsure), seed, among }));
  for (const table of among ? [] : verdict.tables.filter(({ table }) => doubtful.includes(table)))
    table.note = `Cascades that ${worker.name} has yet to run may explain these. Verify again once it has caught up.`;

  const wrong = tablesWhere((table) => differencesIn(table) > 0);
  if (request.repair && wrong.tables.length > 0) {
    const mend = () => repair(wrong, { ...optionsFor(wrong), seed, among });
    revise(await whileStopped(worker.group, [worker], mend));
    for (const table of verdict.tables.filter((table) => table.repaired < differencesIn(table)))
      table.note = `Changes still to come would overwrite some mends. Repair again once ${worker.name} has caught up.`;
  }
  return { ...verdict, tables: [...verdict.tables, ...skipped].sort((a, b) => (a.table < b.table ? -1 : 1)) };
}

export function changeAccess({ worker, spec }: Subject, { signal, onProgress }: JobContext): ChangeAccess {
  return new ChangeAccess(worker, spec, signal, (waitingFor) => onProgress({ stage: 'starting', waitingFor }));
}

const keepsHistory = (table: ExtractedTable) => compileMapping(table.shape, table).style === 'history';

function only(spec: ExtractSpec, test: (table: string) => boolean): ExtractSpec {
  return { ...spec, tables: spec.tables.filter(({ shape }) => test(qualifiedName(shape))) };
}

async function catchesUp(actor: Actor, worker: KnownWorker, { signal, onProgress }: JobContext): Promise<boolean> {
  if (!(await isRunning(worker))) return false;
  onProgress({ stage: 'starting', waitingFor: `${worker.name} to run its cascades` });
  return waitFor(actor, worker.name, { timeoutMs: CASCADE_WAIT_MS, signal }).then(
    () => true,
    () => false,
  );
}
