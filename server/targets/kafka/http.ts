import { isCertificateError } from '@/server/databases/tls';
import { messageOf, TailraceError } from '@/server/errors';

const TIMEOUT_MS = 30_000;

export interface Credentials {
  username: string;
  password: string;
}

interface HttpRequest {
  /** Names the server in errors. */
  service: string;
  url: URL;
  credentials?: Credentials;
  type?: string;
  /** Makes it a POST. */
  body?: string;
  signal?: AbortSignal;
}

/** Returns any answer but a server's own fault. A body that is not a JSON object counts as an empty one. */
export async function requestJson({ service, url, credentials, type, body, signal }: HttpRequest) {
  const basic = credentials && Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64');
  let response, text;
  try {
    response = await fetch(url, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { ...(type && { 'content-type': type }), ...(basic && { authorization: `Basic ${basic}` }) },
      body,
      // The credentials are for this server alone.
      redirect: 'manual',
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
    });
    text = await response.text();
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    const message = `Cannot reach ${service} at ${url.host}: ${messageOf(cause)}`;
    if (!isCertificateError(cause)) throw new TailraceError('connection-failed', message, 'Check its URL.');
    throw new TailraceError('login-refused', message, 'Give a private CA in the variable NODE_EXTRA_CA_CERTS.');
  }
  const { status } = response;
  if (status >= 500 || status === 429 || status === 408) {
    throw new TailraceError('connection-failed', `Cannot use ${service} at ${url.host}: it answers HTTP ${status}.`);
  }
  return { status, answer: parseObject(text) };
}

function parseObject(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}

export function parseHttpUrl(text: string, name: string): URL {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.hash && !url.pathname.includes('@')) return url;
  throw new TailraceError(
    'bad-config',
    `${name} is not a valid HTTP URL.`,
    'Write it as https://host:port, and percent-encode / ? and # in a password.',
  );
}
