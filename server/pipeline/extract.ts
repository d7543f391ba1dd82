import { once } from 'node:events';
import { qualifiedName } from '@/server/changes/table';
import { tokensAt } from '@/server/changes/token';
import { failpoint } from '@/server/failpoints';
import { compileMapping } from '@/server/mapping/extraction-map';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { usingSource } from '@/server/sources';
import type { Source } from '@/server/sources/source';
import { usingTarget } from '@/server/targets';
import type { ApplicationState, Target } from '@/server/targets/target';
import { Committer } from './committer';
import { Delivery } from './delivery';
import { type Feed, openFeed } from './feed';
import { Halt } from './halt';
import { Ledger } from './ledger';
import { Limits } from './limits';
import { load } from './load';
import type { Meter } from './meter';
import type { Reporter, TokenMove } from './reports';
import type { ExtractSpec } from './specs';
import { planStart } from './start-plan';

/** Token history gets at most one entry for commits in this time. */
const TOKEN_REPORT_MS = 5000;

interface Run {
  spec: ExtractSpec;
  source: Source;
  target: Target;
  feed: Feed;
  report: Reporter;
  meter: Meter;
}

/** An extraction or a publisher: loads what its target lacks, then delivers each later change exactly once. */
export async function extract(spec: ExtractSpec, report: Reporter, meter: Meter, stop: AbortSignal): Promise<void> {
  await usingSource(spec.source, (source) =>
    usingTarget(spec.target, async (target) => {
      const run = { spec, source, target, report, meter, feed: await openFeed(spec, source, meter) };
      // A stop need not wait for a load, which closing cuts short.
      const state = await Promise.race([start(run), stop.aborted || once(stop, 'abort')]);
      if (!stop.aborted) await stream(run, state as ApplicationState, stop);
    }),
  );
}

async function start({ spec, source, target, feed, report, meter }: Run): Promise<ApplicationState> {
  const stored = await target.open();
  failpoint('target-fenced');
  const mapped = spec.tables.map((table) => compileMapping(table.shape, table).shape);
  const destinations = await target.locate(mapped);
  const plan = planStart(spec, { stored, destinations, earliest: await feed.earliest(stored?.checkpoint) });
  const state = plan.loads.length > 0 ? await load(plan, source, target, meter) : plan.state;
  await target.prepare(mapped);
  if (plan.loads.length === 0) await target.commit(state);

  const own = (table: string, reason: TokenMove['reason']): TokenMove => {
    const { sequence, restart } = state.tables[table]!;
    return { table, sequence, restart, reason };
  };
  const moves: TokenMove[] = [
    { table: null, ...tokensAt(state.checkpoint), reason: 'start' },
    ...plan.joined.map((table) => own(table, 'start')),
    ...plan.loads.map(({ table }) => own(qualifiedName(table.shape), 'load')),
  ];
  report({ type: 'tokens', moves });
  meter.durable(state.checkpoint.position);
  return state;
}

async function stream(
  { spec, target, feed, report, meter }: Run,
  state: ApplicationState,
  stop: AbortSignal,
): Promise<void> {
  const halt = new Halt(stop);
  const ledger = new Ledger(state, spec.target.application, isSqlTarget(connectionKind(spec.target.url)));
  const limits = new Limits(spec.settings);
  const delivery = new Delivery(spec.tables, spec.settings, ledger, limits);
  const changes = feed.open(state.checkpoint, halt.signal);
  let [committed, reported] = [state.checkpoint, state.checkpoint];
  const reportTokens = () => {
    if (committed !== reported)
      report({ type: 'tokens', moves: [{ table: null, ...tokensAt(committed), reason: 'commit' }] });
    reported = committed;
  };
  const committer = new Committer(target, limits.pace(target.pace), ledger, meter, {
    onCommit: limits.resetCounts,
    onCommitted: ({ checkpoint }) => changes.confirm((committed = checkpoint)),
    onFailure: halt.fail,
  });
  const finished = () =>
    delivery.finished || (feed.until !== undefined && ledger.state.checkpoint.position >= feed.until);
  const stopClock = limits.watchClock(() => delivery.finished && halt.end());
  const timer = setInterval(reportTokens, TOKEN_REPORT_MS);

  try {
    for await (const block of finished() ? [] : changes) {
      for (const parcel of delivery.select(block)) {
        if (parcel.changes > 0) limits.noteTraffic(parcel.changes, true);
        await committer.write(parcel);
        limits.noteTraffic(parcel.changes, parcel.backlog || delivery.inUow);
      }
      if (!finished()) continue;
      // While the stream is open, so that the source still hears of it.
      await committer.settle();
      break;
    }
    if (await committer.settle()) await target.finish?.(ledger.state);
  } catch (error) {
    // What was read before a gap or a refused shape is still good.
    await committer.settle().catch(() => undefined);
    halt.throwIfFailed();
    throw error;
  } finally {
    clearInterval(timer);
    stopClock();
    reportTokens();
  }
}
