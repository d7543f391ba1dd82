import { join } from 'node:path';
import { afterEach, beforeEach, expect, vi } from 'vitest';
import { apiRequest } from '@/components/api';
import { createScratch, type Scratch } from '@/demo/servers/scratch';
import { actorOfSession, startSession } from '@/server/control/access/sessions';
import type { Role } from '@/server/control/actor';
import { answer } from '@/server/control/api/answer';
import { closeMetadata, metadata } from '@/server/control/metadata';

export const ORIGIN = 'http://console.test';

/** A fresh home folder for each test, used from this process. */
export function useHome() {
  const place = { scratch: undefined as unknown as Scratch, home: '' };
  beforeEach(async () => {
    place.scratch = await createScratch('access');
    place.home = join(place.scratch.path, 'home');
    vi.stubEnv('TAILRACE_HOME', place.home);
    for (const name of ['DATABASE_URL', 'SECRET_KEY', 'ADMIN_PASSWORD']) vi.stubEnv(`TAILRACE_${name}`, undefined);
  });
  afterEach(async () => {
    vi.useRealTimers();
    await closeMetadata();
    vi.unstubAllEnvs();
    await place.scratch.remove();
  });
  return place;
}

/** Calls the API as a browser with this session would, or a script with this token, or else as nobody. */
export class Caller {
  constructor(readonly credentials: { session?: string; token?: string } = {}) {}

  /** A new user, logged in. */
  static async as(role: Role, name: string = role): Promise<Caller> {
    const database = await metadata();
    const user = await database.user.create({ data: { name, role } });
    return new Caller({ session: await startSession(database, user, 'test') });
  }

  async send(url: string, init: RequestInit = {}) {
    const { session, token } = this.credentials;
    const headers = {
      'content-type': 'application/json',
      ...(token === undefined ? { 'x-tailrace-console': '1' } : { authorization: `Bearer ${token}` }),
    };
    const request = new Request(ORIGIN + url, { headers, ...init });
    const response = await answer(request, async () => (session ? actorOfSession(session) : null));
    const text = await response.text();
    const body = response.headers.get('content-type')?.startsWith('application/json') ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, body, error: body?.error };
  }

  attempt(route: string, input?: object) {
    const { url, ...init } = apiRequest(route, input);
    return this.send(url, init);
  }

  /** The answer to a call that must succeed. */
  async call(route: string, input?: object) {
    const { status, text, body } = await this.attempt(route, input);
    expect(status, `${route}: ${text}`).toBeLessThan(300);
    return body ?? text;
  }

  async status(route: string, input?: object): Promise<number> {
    return (await this.attempt(route, input)).status;
  }

  async withToken(input: object = {}): Promise<Caller> {
    return new Caller({ token: (await this.call('POST /api-tokens', { name: 'script', ...input })).token });
  }
}

/** Moves the clock on, and leaves timers alone. */
export function skipAhead(ms: number): void {
  const now = Date.now();
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  vi.setSystemTime(now + ms);
}
