import { isOutage } from '@/server/control/metadata';
import { type ErrorCode, TailraceError, toProblem } from '@/server/errors';

/** The body of every answer with a status of 400 or more. */
export interface ErrorBody {
  error: {
    code: ErrorCode | 'bad-request' | 'unauthenticated';
    message: string;
    fix?: string;
    /** What is wrong with each input, by dotted path. */
    fields?: Record<string, string>;
  };
}

/** A fault in the request itself, found before its operation runs. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly details: ErrorBody['error'],
    readonly headers: Record<string, string> = {},
  ) {
    super(details.message);
  }
}

export function badRequest(status: number, message: string, fix?: string): Refusal {
  return new Refusal(status, { code: 'bad-request', message, fix });
}

/** Any other code means that a source or target is in no state for the request. */
const STATUSES: Partial<Record<ErrorCode, number>> = {
  'bad-config': 400,
  forbidden: 403,
  'not-found': 404,
  internal: 500,
  'connection-failed': 502,
  busy: 503,
  timeout: 504,
  'disk-full': 507,
};
const CONFLICT = 409;

export function describeFailure(error: unknown): ErrorBody['error'] {
  if (error instanceof Refusal) return error.details;
  const { code, message, fix } = toProblem(error);
  if (error instanceof TailraceError || code !== 'internal') return { code, message, fix };
  if (isOutage(error))
    return {
      code: 'busy',
      message: 'The metadata database does not answer.',
      fix: 'Try again. Running workers go on meanwhile.',
    };
  // A library's message may quote a statement with its values.
  console.error(`An API call failed: ${message}`);
  return { code, message: 'The request failed unexpectedly.', fix: 'See what "tailrace start" prints.' };
}

export function errorResponse(cause: unknown): Response {
  const error = describeFailure(cause);
  const init =
    cause instanceof Refusal ? cause : { status: STATUSES[error.code as ErrorCode] ?? CONFLICT, headers: {} };
  return Response.json({ error } satisfies ErrorBody, { status: init.status, headers: init.headers });
}
