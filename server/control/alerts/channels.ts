import { decodeUrlPart, hostOf } from '@/server/databases/url';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import type { ChannelConfig } from '@/server/schemas/alerts';

const TIMEOUT_MS = 10_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/i;

/** What a channel is sent. */
export interface AlertMessage {
  /** The same for an alert's firing and its resolving. 0 in a test. */
  id: number;
  status: 'firing' | 'resolved' | 'test';
  condition: string;
  subject: string;
  title: string;
  message: string;
  fix: string | null;
  firedAt: string;
  resolvedAt: string | null;
  /** The console's page of alerts, where its address is known. */
  url: string | null;
}

export function checkChannel(channel: ChannelConfig): void {
  if (channel.webhook) webhookRequest(channel);
  else smtpOptions(channel.smtp!);
}

/** Safe to show: a URL's path may be its secret. */
export function addressOf({ webhook, to }: ChannelConfig): string {
  return webhook ? new URL(webhook).origin : to!.join(', ');
}

/** Its errors hold no part of the channel's URL but the host. */
export async function send(channel: ChannelConfig, message: AlertMessage): Promise<void> {
  await (channel.webhook ? post(channel, message) : mail(channel, message));
}

function textOf({ status, message, fix, url }: AlertMessage): string {
  const lines = status === 'resolved' ? [`This no longer holds: ${message}`] : [message, fix && `Fix: ${fix}`];
  return [...lines, url].filter(Boolean).join('\n');
}

function webhookRequest({ webhook, authorization }: ChannelConfig): { url: URL; headers: Record<string, string> } {
  const url = URL.canParse(webhook!) ? new URL(webhook!) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new TailraceError('bad-config', 'The webhook is not a web address.', 'Write it as https://host/path.');
  }
  if (authorization && !/^[ -~]+$/.test(authorization)) {
    throw new TailraceError('bad-config', 'The authorization is not one line of ASCII.', 'Write it as: Bearer TOKEN');
  }
  const login = url.username && `${decodeUrlPart(url.username)}:${decodeUrlPart(url.password)}`;
  const header = authorization ?? (login && `Basic ${Buffer.from(login).toString('base64')}`);
  url.username = url.password = '';
  return { url, headers: { 'Content-Type': 'application/json', ...(header && { Authorization: header }) } };
}

async function post(channel: ChannelConfig, message: AlertMessage): Promise<void> {
  const { url, headers } = webhookRequest(channel);
  // Chat services show `text`, and read these three characters as markup.
  const text = `${message.title}\n${textOf(message)}`
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  const body = JSON.stringify({ ...message, text });
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal }).catch(
    (error: Error) => {
      const cause = signal.aborted ? 'no answer in 10 s' : (codeOf(error.cause) ?? messageOf(error.cause ?? error));
      throw new TailraceError('connection-failed', `Cannot reach ${url.origin}: ${cause}.`, 'Check the webhook URL.');
    },
  );
  await response.body?.cancel();
  if (response.ok) return;
  const fix =
    response.status < 400 ? 'Redirects are not followed: give the final URL.' : 'Check the URL and its authorization.';
  throw new TailraceError('connection-failed', `${url.origin} answered with status ${response.status}.`, fix);
}

/** Built by hand, because nodemailer would take any of its options from a URL, a program to run among them. */
export function smtpOptions(text: string) {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const known = url && ['smtp:', 'smtps:'].includes(url.protocol) && url.hostname && url.pathname.length <= 1;
  if (!url || !known || url.hash || !/^(\?tls=(off|required))?$/.test(url.search)) {
    throw new TailraceError(
      'bad-config',
      "The mail server's URL is not valid.",
      'Write it as smtp://user:password@host:587 or smtps://user:password@host:465, with / ? and # in a password percent-encoded. Its only parameter is tls=required or tls=off.',
    );
  }
  const host = hostOf(url);
  const secure = url.protocol === 'smtps:';
  const auth = url.username ? { user: decodeUrlPart(url.username), pass: decodeUrlPart(url.password) } : undefined;
  const tls = url.searchParams.get('tls') ?? (LOOPBACK.test(host) ? 'off' : auth ? 'required' : 'if-offered');
  return {
    host,
    port: Number(url.port) || (secure ? 465 : auth ? 587 : 25),
    secure,
    auth,
    requireTLS: tls === 'required',
    ignoreTLS: tls === 'off',
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
  };
}

async function mail({ smtp, from, to }: ChannelConfig, message: AlertMessage): Promise<void> {
  const options = smtpOptions(smtp!);
  const failure = (cause: string) =>
    new TailraceError(
      'connection-failed',
      `Cannot send mail through ${options.host}:${options.port}: ${cause}`,
      'Check the server, its login and the addresses. For a private CA, set NODE_EXTRA_CA_CERTS.',
    );
  const { createTransport } = await import('nodemailer');
  const { rejected } = await createTransport(options)
    .sendMail({
      from,
      to,
      subject: message.title,
      text: textOf(message),
      headers: { 'Auto-Submitted': 'auto-generated' },
    })
    .catch((error: unknown) => {
      // A server may repeat what it was sent.
      throw failure(codeOf(error) === 'EAUTH' ? 'it refused the login.' : messageOf(error));
    });
  // Trying again would repeat the mail to those who have it.
  if (rejected.length === 0) return;
  throw new TailraceError(
    'bad-config',
    `The mail server refused ${(rejected as string[]).join(', ')}.`,
    'Correct `to`.',
  );
}
