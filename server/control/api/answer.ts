import { actorOfToken } from '@/server/control/access/api-tokens';
import { type Actor, authorize } from '@/server/control/actor';
import { TailraceError } from '@/server/errors';
import { readInput } from './read-input';
import { errorResponse, Refusal } from './refusal';
import { toJsonText } from './responses';
import { API_ROOT, matchRoutes } from './routes';

/** Answers one request below API_ROOT. `session` gives the user whose cookie came with it. */
export async function answer(request: Request, session: () => Promise<Actor | null>): Promise<Response> {
  try {
    const { route, values } = findRoute(request);
    let actor: Actor | null = null;
    if (route.role !== 'anyone') authorize((actor = await authenticate(request, session)), route.role);
    const output = await route.run(actor, await readInput(request, route, values), { signal: request.signal });
    if (output instanceof Response) return output;
    if (output === undefined) return new Response(null, { status: 204 });
    if (output === null) throw new TailraceError('not-found', 'There is no such thing, or it has been removed.');
    return new Response(toJsonText(output), { headers: { 'Content-Type': 'application/json' } });
  } catch (error) {
    return errorResponse(error);
  }
}

function findRoute({ method, url }: Request) {
  const matches = matchRoutes(new URL(url).pathname.slice(API_ROOT.length));
  const found = matches.find(({ route }) => route.method === (method === 'HEAD' ? 'GET' : method));
  if (found) return found;
  if (matches.length === 0) {
    throw new TailraceError('not-found', 'The API has no such path.', `${API_ROOT}/openapi.json lists them all.`);
  }
  const allowed = [...new Set(matches.map(({ route }) => route.method))].join(', ');
  throw new Refusal(405, { code: 'bad-request', message: `This path takes only ${allowed}.` }, { Allow: allowed });
}

async function authenticate(request: Request, session: () => Promise<Actor | null>): Promise<Actor> {
  // Other schemes belong to a proxy in front.
  const token = /^Bearer\b\s*(.*)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
  const actor = await (token === undefined ? session() : actorOfToken(token));
  if (!actor) {
    const details =
      token === undefined
        ? { message: 'You are not logged in.', fix: 'Log in, or send an API token as Authorization: Bearer TOKEN.' }
        : { message: 'The API token is unknown, expired or revoked.', fix: 'Create one in the console.' };
    throw new Refusal(401, { code: 'unauthenticated', ...details }, { 'WWW-Authenticate': 'Bearer' });
  }
  if (token === undefined) refuseOtherSites(request);
  return actor;
}

/** A browser adds the cookie to any site's request. But no other site can add a header, since we allow no CORS. */
function refuseOtherSites({ method, headers }: Request): void {
  const foreign = headers.get('sec-fetch-site')?.endsWith('-site');
  if (!foreign && (method === 'GET' || method === 'HEAD' || headers.has('x-tailrace-console'))) return;
  throw new TailraceError(
    'forbidden',
    "A login counts only for requests from the console's own pages.",
    'Send an API token as Authorization: Bearer TOKEN.',
  );
}
