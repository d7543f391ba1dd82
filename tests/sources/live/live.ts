import { describe, onTestFinished } from 'vitest';
import type { Session } from '@/server/sources/driver/session';
import { sourceContract } from '../contract';
import { type SourceAdapter, type SourceDatabase, sqlOf, type Step } from '../contract-adapter';

export interface LiveUrls {
  url: string;
  adminUrl: string;
}

/** The contract suite on a server of deploy/live-sources, if the environment names one. Otherwise it adds no test. */
export function liveContract(
  name: string,
  createDatabase: (urls: LiveUrls) => Promise<SourceDatabase>,
  lacks?: SourceAdapter['lacks'],
): void {
  const [url, adminUrl] = [process.env[`LIVE_${name}_URL`], process.env[`LIVE_${name}_ADMIN_URL`]];
  if (!url) return;
  if (!adminUrl) throw new Error(`LIVE_${name}_URL also needs LIVE_${name}_ADMIN_URL. See deploy/live-sources.`);
  describe(`a live server (${name}) as a source`, { timeout: 600_000 }, () => {
    sourceContract({ createDatabase: () => createDatabase({ url, adminUrl }), lacks });
  });
}

export async function closingWithTest(opening: Promise<Session>): Promise<Session> {
  const session = await opening;
  onTestFinished(async () => {
    await session.query('ROLLBACK').catch(() => undefined);
    await session.close();
  });
  return session;
}

/** Runs the application's steps on a session that never commits by itself. */
export function stepsOn(session: Session, spell = (step: Step) => sqlOf(step)) {
  let inTransaction = false;
  return async (step: Step) => {
    if (step.op === 'begin') return void (inTransaction = true);
    await session.query(spell(step));
    if (step.op === 'commit' || step.op === 'rollback') inTransaction = false;
    else if (!inTransaction) await session.query('COMMIT');
  };
}
