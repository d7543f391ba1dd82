import { qualifiedName } from '@/server/changes/table';
import { checkpointFor, tokensAt } from '@/server/changes/token';
import { failpoint } from '@/server/failpoints';
import { compileMapping } from '@/server/mapping/extraction-map';
import { type NextPass, RunAgain } from '@/server/run-again';
import { usingSource } from '@/server/sources';
import type { Source } from '@/server/sources/source';
import { usingTarget } from '@/server/targets';
import type { ApplicationState } from '@/server/targets/target';
import { openFeed } from './feed';
import { unlessAborted } from './halt';
import { Load, type TakeTurn } from './load';
import type { Meter } from './meter';
import type { Reporter, TokenMove } from './reports';
import { takeSeenShapes } from './seen-shapes';
import type { ExtractSpec } from './specs';
import { planStart, type StartPlan } from './start-plan';
import { stream, type StreamContext } from './stream';

interface Run extends StreamContext, NextPass {
  source: Source;
  stop: AbortSignal;
}

/** An extraction or a publisher: loads what its target lacks, and delivers each later change exactly once. */
export async function extract(spec: ExtractSpec, report: Reporter, meter: Meter, stop: AbortSignal): Promise<void> {
  for (let pass: NextPass = {}; !stop.aborted;) {
    try {
      return await usingSource(spec.source, (source) =>
        usingTarget(spec.target, async (target) =>
          loadAndStream({
            ...pass,
            spec,
            source,
            target,
            report,
            meter,
            stop,
            feed: await openFeed(spec, source, meter),
          }),
        ),
      );
    } catch (error) {
      if (!(error instanceof RunAgain)) throw error;
      pass = error.next;
      if (pass.waitsFor) meter.waitingFor(pass.waitsFor);
    }
  }
}

async function loadAndStream(run: Run): Promise<void> {
  const plan = await unlessAborted(run.stop, start(run));
  const state = plan && (plan.loads.length > 0 ? await load(run, plan) : plan.state);
  if (!state || run.stop.aborted) return;
  if (plan.loads.length > 0) await run.target.prepare(mappedShapes(run.spec));
  const loaded = plan.loads.map(({ table }) => qualifiedName(table.shape));
  const own = (table: string, reason: TokenMove['reason']): TokenMove => {
    const { sequence, restart } = state.tables[table]!;
    return { table, sequence, restart, reason };
  };
  const moves: TokenMove[] = [
    { table: null, ...tokensAt(state.checkpoint), reason: 'start' },
    ...plan.joined.map((table) => own(table, 'start')),
    ...loaded.map((table) => own(table, 'load')),
  ];
  run.report({ type: 'tokens', moves });
  run.meter.durable(state.checkpoint.position);
  run.meter.endLoadAt(loaded.reduce((last, name) => [last, state.tables[name]!.lenientUntil ?? ''].sort()[1]!, ''));
  await stream(run, state, run.stop);
}

async function start({ spec, target, feed, stale, afresh }: Run): Promise<StartPlan> {
  const opened = await target.open();
  failpoint('target-fenced');
  const stored = opened && (await takeSeenShapes(spec, target, opened, stale));
  const mapped = mappedShapes(spec);
  const destinations = await target.locate(mapped);
  const earliest = await feed.earliest(stored?.checkpoint);
  const plan = planStart(spec, { stored, destinations, resume: !afresh, earliest });
  if (plan.loads.length === 0) {
    await target.prepare(mapped);
    // A table that joins without a load starts from the shape that the catalogue showed.
    if (plan.joined.length > 0) plan.state = await takeSeenShapes(spec, target, plan.state);
    await target.commit(plan.state);
  }
  return plan;
}

/** Returns the state in which the loaded tables have joined the stream, unless the run is stopped first. */
async function load(run: Run, { state, loads }: StartPlan): Promise<ApplicationState | undefined> {
  const { spec, source, target, meter, stop } = run;
  meter.startLoad(loads.map(({ table }) => qualifiedName(table.shape)));
  const streaming = spec.tables.filter(({ shape }) => state.tables[qualifiedName(shape)]?.phase === 'streaming');
  const beside = streaming.length > 0 && target.streamsBesideLoads && runsForEver(spec);
  const hold = loads
    .flatMap(({ interrupted }) => (interrupted ? checkpointFor(interrupted) : []))
    .reduce((oldest, start) => (start.position < oldest.position ? start : oldest), state.checkpoint);
  const meanwhile = async (work: (takeTurn?: TakeTurn) => Promise<unknown>) => {
    let working: Promise<unknown> | undefined;
    if (beside) state = await stream(run, state, stop, { work: (takeTurn) => (working = work(takeTurn)), hold });
    await unlessAborted(stop, working ?? work());
  };
  const copied = (loads.some(({ interrupted }) => interrupted) && (await target.copiedParts?.())) || new Set<string>();
  if (beside) {
    await target.prepare(mappedShapes({ tables: streaming }));
    await target.commit(state);
  }

  // Closing the source and the target cuts short whatever a stop leaves running.
  let opened: Load | undefined;
  const context = { source, target, meter, settings: spec.settings.load };
  try {
    await meanwhile(async () => (opened = await Load.open(loads, copied, context)));
    if (!opened || stop.aborted) return undefined;
    state = (await unlessAborted(stop, opened.mark(state))) ?? state;
    if (stop.aborted) return undefined;
    await meanwhile((takeTurn) => opened!.copy(target.streamsBesideLoads === 'in-turns' ? takeTurn : undefined));
    return stop.aborted ? undefined : await opened.join(state);
  } finally {
    await opened?.close();
  }
}

/** A run that ends by itself loads first, so that its limits apply to all of its tables alike. */
function runsForEver({ target, untilEnd, settings }: ExtractSpec): boolean {
  const { idleSeconds, timeLimitSeconds, eventTable, until } = settings;
  const limited = [idleSeconds, timeLimitSeconds, eventTable, until].some((limit) => limit !== undefined);
  return target.mode !== 'batch' && !untilEnd && !limited;
}

function mappedShapes({ tables }: Pick<ExtractSpec, 'tables'>) {
  return tables.map((table) => compileMapping(table.shape, table).shape);
}
