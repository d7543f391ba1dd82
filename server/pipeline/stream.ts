import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, tokensAt } from '@/server/changes/token';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import type { ApplicationState, Target } from '@/server/targets/target';
import { Committer } from './committer';
import { Delivery } from './delivery';
import type { Feed } from './feed';
import { Halt } from './halt';
import { Ledger } from './ledger';
import { Limits } from './limits';
import type { TakeTurn } from './load';
import type { Meter } from './meter';
import type { Reporter } from './reports';
import { ShapeDebts } from './seen-shapes';
import type { ExtractSpec } from './specs';
import { Turns } from './turns';

/** Token history gets at most one entry for commits in this time. */
const TOKEN_REPORT_MS = 5000;

export interface StreamContext {
  spec: ExtractSpec;
  target: Target;
  feed: Feed;
  report: Reporter;
  meter: Meter;
}

/** Work that runs while the stream does. The stream ends at the first UOW end after it. */
export interface Beside {
  /** A turn starts at a UOW end, with everything committed, and the stream waits for it to end. */
  work(takeTurn: TakeTurn): Promise<unknown>;
  /** The changes after this will be read again, so neither the source nor the log may let them go. */
  hold: Checkpoint;
}

/** Delivers the changes to the streaming tables, exactly once, and returns the state that it committed last. */
export async function stream(
  { spec, target, feed, report, meter }: StreamContext,
  state: ApplicationState,
  stop: AbortSignal,
  beside?: Beside,
): Promise<ApplicationState> {
  const halt = new Halt(stop);
  const ledger = new Ledger(state, spec.target.application, isSqlTarget(connectionKind(spec.target.url)));
  const limits = new Limits(spec.settings);
  const tables = spec.tables.filter(({ shape }) => state.tables[qualifiedName(shape)]?.phase === 'streaming');
  const delivery = new Delivery(tables, spec.settings, ledger, limits);
  const debts = new ShapeDebts(tables, ledger);
  meter.withhold = debts.open;
  meter.set({ parkedRows: target.parkedRows || undefined });
  const changes = feed.open(state.checkpoint, halt.signal);
  let [committed, reported] = [state.checkpoint, state.checkpoint];
  const reportTokens = () => {
    if (committed !== reported)
      report({
        type: 'tokens',
        moves: [{ table: null, ...tokensAt(committed), reason: 'commit' }],
        hold: beside?.hold,
      });
    reported = committed;
  };
  const committer = new Committer(target, limits.pace(target.pace), ledger, meter, {
    onCommit: limits.resetCounts,
    onCommitted({ checkpoint }) {
      committed = checkpoint;
      meter.set({ parkedRows: target.parkedRows || undefined });
      if (!beside) changes.confirm(checkpoint);
    },
    onFailure: halt.fail,
  });
  const finished = () =>
    delivery.finished || (feed.until !== undefined && ledger.state.checkpoint.position >= feed.until);
  const stopClock = limits.watchClock(() => delivery.finished && halt.end());
  const timer = setInterval(reportTokens, TOKEN_REPORT_MS);
  const turns = beside && new Turns();
  let endTurn: (() => void) | undefined;
  const takeTurn = async () => {
    const end = await turns!.take();
    await committer.settle();
    return end;
  };
  beside?.work(takeTurn).then(() => {
    limits.reached = true;
    if (delivery.finished) halt.end();
  }, halt.fail);

  try {
    for await (const block of finished() ? [] : changes) {
      if (turns) endTurn ??= await turns.take();
      for (const parcel of delivery.select(block)) {
        if (parcel.changes > 0) limits.noteTraffic(parcel.changes, true);
        await committer.write(parcel);
        limits.noteTraffic(parcel.changes, parcel.backlog || delivery.inUow);
      }
      if (endTurn && !delivery.inUow) endTurn = void endTurn();
      if (!delivery.inUow && !delivery.finished) debts.settle(block.backlog && !finished());
      if (!finished()) continue;
      // While the stream is open, so that the source still hears of it.
      await committer.settle();
      break;
    }
    const whole = await committer.settle();
    halt.throwIfFailed();
    if (whole && !stop.aborted && (beside || !delivery.finished)) debts.settle();
    if (whole && !beside) await target.finish?.(ledger.state);
    return ledger.state;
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
