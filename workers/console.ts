import { fork } from 'node:child_process';
import { join } from 'node:path';
import { ensureAdminFromEnvironment, issueSetupCode, SETUP_CODE_HOURS } from '@/server/control/access/first-admin';
import { homeFolder, isConsoleBuilt, packageRoot } from '@/server/control/home';
import { sessionSecret } from '@/server/control/secrets';
import { TailraceError } from '@/server/errors';
import { localUrl } from './console-url';

const STOP_TIMEOUT_MS = 3000;

export interface RunningConsole {
  /** Where users reach it. */
  url: string;
  stop(): Promise<void>;
  /** Resolves when the server's process has ended, for any reason, with its exit code or signal. */
  exited: Promise<number | string>;
}

/** The one message that console-server.ts sends. */
export type ConsoleReport = { port: number } | { code?: string; message: string };

/** Starts the console in a process of its own, and resolves once it answers. Port 0 takes a free port. */
export async function startConsole({
  host = '127.0.0.1',
  port,
}: {
  host?: string;
  port: number;
}): Promise<RunningConsole> {
  const root = packageRoot();
  const entry = join(root, 'dist', 'console-server.js');
  if (!isConsoleBuilt()) {
    throw new TailraceError(
      'not-found',
      'The console has not been built.',
      `Run "npm run build" in ${root}, or start with --no-console.`,
    );
  }
  const publicUrl = publicOrigin();
  await ensureAdminFromEnvironment();

  const child = fork(entry, [host, String(port)], {
    execArgv: [],
    // Standard output is for data, so the server's messages go to standard error.
    stdio: ['ignore', 2, 2, 'ipc'],
    env: {
      ...process.env,
      NODE_ENV: 'production',
      NEXT_TELEMETRY_DISABLED: '1',
      NEXTAUTH_SECRET: sessionSecret(),
      TAILRACE_ADMIN_PASSWORD: undefined,
      TAILRACE_CONSOLE_URL: publicUrl,
      TAILRACE_HOME: homeFolder(),
      TAILRACE_PACKAGE_ROOT: root,
    },
  });
  const exited = new Promise<number | string>((resolve) => {
    child.once('exit', (code, signal) => resolve(code ?? signal ?? 1));
    child.on('error', () => child.pid === undefined && resolve(1));
  });
  const stop = async () => {
    const timer = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS);
    if (child.connected) child.disconnect();
    await exited;
    clearTimeout(timer);
  };

  const report = await Promise.race([
    new Promise<ConsoleReport>((resolve) => child.once('message', resolve)),
    exited.then((status): ConsoleReport => ({ message: `its process ended with ${status}` })),
  ]);
  if ('port' in report) return { url: publicUrl ?? localUrl(host, report.port), stop, exited };
  await stop();
  throw startFailure(report, host, port);
}

/** What to tell the person who started a console that has no users. Browsers send no fragment, so no proxy logs it. */
export async function firstRunNotice(url: string): Promise<string[]> {
  const code = await issueSetupCode();
  if (!code) return [];
  return [
    `Open this link to create the first user. It works once, for ${SETUP_CODE_HOURS} hours:\n\n  ${url}/login#${code}\n`,
  ];
}

function publicOrigin(): string | undefined {
  const setting = process.env.TAILRACE_CONSOLE_URL;
  if (!setting) return undefined;
  const url = URL.canParse(setting) ? new URL(setting) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new TailraceError(
    'bad-config',
    'TAILRACE_CONSOLE_URL must be an http or https address with no path.',
    'Give the console a host name of its own, such as https://tailrace.example.com.',
  );
}

function startFailure({ code, message }: { code?: string; message: string }, host: string, port: number) {
  switch (code) {
    case 'EADDRINUSE':
      return new TailraceError(
        'already-running',
        `The console cannot start, because port ${port} on ${host} is in use.`,
        'Stop the program that uses it, which may be another "tailrace start", or choose a port with --port.',
      );
    case 'EACCES':
      return new TailraceError(
        'bad-config',
        `This user may not listen on port ${port}.`,
        'Choose a port above 1023 with --port.',
      );
    case 'EADDRNOTAVAIL':
    case 'ENOTFOUND':
    case 'EAI_AGAIN':
      return new TailraceError(
        'bad-config',
        `The console cannot listen on ${host}, which is not an address of this machine.`,
        'Use 127.0.0.1, an address of this machine, or 0.0.0.0 for all of them.',
      );
    default:
      return new TailraceError('internal', `The console failed to start: ${message}`);
  }
}
