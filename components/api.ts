import type * as z from 'zod';
import type { Operation } from '@/server/control/api/operation';
import type { sections } from '@/server/control/api/operations';
import type { ErrorBody } from '@/server/control/api/refusal';

type Section = (typeof sections)[keyof typeof sections];
type KeysOf<Union> = Union extends unknown ? keyof Union : never;
type OperationAt<Route extends ApiRoute> = Extract<Section, Record<Route, Operation>>[Route];

/** A value after its trip through JSON. */
type Sent<Value> = Value extends Date | bigint
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Sent<Value[Key]> }
    : Value;

/** Such as `POST /workers/{name}/stop`. */
export type ApiRoute = KeysOf<Section>;
export type ApiInput<Route extends ApiRoute> = z.input<OperationAt<Route>['input']>;
export type ApiOutput<Route extends ApiRoute> = Sent<Exclude<Awaited<ReturnType<OperationAt<Route>['run']>>, null>>;

type Arguments<Route extends ApiRoute> =
  Record<never, never> extends ApiInput<Route>
    ? [input?: ApiInput<Route>, signal?: AbortSignal]
    : [input: ApiInput<Route>, signal?: AbortSignal];

export class ApiError extends Error {
  readonly code: ErrorBody['error']['code'];
  readonly fix?: string;
  /** What is wrong with each input, by dotted path. */
  readonly fields: Record<string, string>;

  constructor({ code, message, fix, fields = {} }: ErrorBody['error']) {
    super(message);
    this.code = code;
    this.fix = fix;
    this.fields = fields;
  }
}

/** Calls an operation as the logged-in user. It throws an ApiError, unless `signal` has aborted it. */
export async function api<Route extends ApiRoute>(
  route: Route,
  ...[input, signal]: Arguments<Route>
): Promise<ApiOutput<Route>> {
  const { url, method, body } = apiRequest(route, input as object);
  const headers = { 'Content-Type': 'application/json', 'X-Tailrace-Console': '1' };
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(url, { method, body, headers, signal });
    answer = response.status === 204 ? undefined : await response.json();
  } catch {
    signal?.throwIfAborted();
    const fix = 'See whether “tailrace start” is running.';
    throw new ApiError({ code: 'connection-failed', message: 'The console’s server does not answer.', fix });
  }
  if (response.ok) return answer as ApiOutput<Route>;
  // The page itself then leads to the login, and back.
  if (response.status === 401) location.reload();
  throw new ApiError((answer as ErrorBody).error);
}

/** The address of a GET operation, for a download link. */
export function apiUrl<Route extends ApiRoute & `GET ${string}`>(route: Route, ...[input]: Arguments<Route>): string {
  return apiRequest(route, input as object).url;
}

export function apiRequest(route: string, input: object = {}): { method: string; url: string; body?: string } {
  const [method, template] = route.split(' ') as [string, string];
  const rest = new Map<string, unknown>(Object.entries(input).filter(([, value]) => value !== undefined));
  const url = `/api/v1${template}`.replace(/\{(\w+)\}/g, (_, key: string) => {
    const value = String(rest.get(key));
    rest.delete(key);
    return encodeURIComponent(value);
  });
  if (method !== 'GET' && method !== 'DELETE') return { method, url, body: JSON.stringify(Object.fromEntries(rest)) };
  const query = [...rest].flatMap(([key, value]) => [value].flat().map((item) => [key, String(item)]));
  return { method, url: query.length > 0 ? `${url}?${new URLSearchParams(query)}` : url };
}
