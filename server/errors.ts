/** Every error code, and whether trying again can help without a person acting first. */
const retried = {
  /** A server cannot be reached, or dropped the connection. */
  'connection-failed': true,
  /** Something else holds what we need for now: a lock, a slot, a connection limit. */
  busy: true,
  /** No space is left for log files. */
  'disk-full': true,
  /** A fault that nothing recognised. */
  internal: true,
  /** The command line, the config or a URL is wrong. */
  'bad-config': false,
  'not-found': false,
  forbidden: false,
  /** A server refused the credentials, or its certificate was refused. */
  'login-refused': false,
  /** A server lacks a setting or a grant. */
  prerequisite: false,
  /** The same worker already runs elsewhere. */
  'already-running': false,
  /** A newer writer took over the log or the target. */
  fenced: false,
  /** Changes that we need are no longer to be had. */
  gap: false,
  /** A log file, ours or the source's, fails its checks. */
  'damaged-log': false,
  /** The input uses something that this release cannot read exactly. */
  unsupported: false,
  /** The target table cannot hold the source table's rows. */
  'shape-mismatch': false,
  /** A load would overwrite rows that it did not write. */
  'target-not-empty': false,
  /** A change matches no row, or the target refuses it. */
  'change-refused': false,
  /** A target does not equal its source. */
  differs: false,
  cancelled: false,
  timeout: false,
} as const;

export type ErrorCode = keyof typeof retried;

/** An error as plain data: what crosses processes, and what the CLI and the console show. */
export interface Problem {
  code: ErrorCode;
  message: string;
  fix?: string;
  retried: boolean;
}

/** `message` names the cause and `fix` the way out. Neither may hold a secret. */
export class TailraceError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly fix?: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The metadata client starts its messages with the call that failed, over several lines. */
const METADATA_CALL = /^\s*Invalid `prisma\.[\w.$]+\(\)` invocation:\s*/;

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message.replace(METADATA_CALL, 'The metadata database: ') : String(error);
}

/** The `code` of a system or driver error. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function toProblem(error: unknown): Problem {
  if (error instanceof TailraceError) {
    return { code: error.code, message: error.message, fix: error.fix, retried: retried[error.code] };
  }
  if (codeOf(error) === 'ENOSPC') {
    return toProblem(new TailraceError('disk-full', 'The disk is full.', 'Free some space. Work resumes by itself.'));
  }
  return toProblem(new TailraceError('internal', messageOf(error)));
}

export function describeProblem({ message, fix }: Pick<Problem, 'message' | 'fix'>): string {
  return fix ? `${message}\nFix: ${fix}` : message;
}
