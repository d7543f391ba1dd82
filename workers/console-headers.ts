import { randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';

/** Sets the security headers of a response, and tells the pages what Next hides from them. */
export function setConsoleHeaders(request: IncomingMessage, response: ServerResponse): void {
  const policy = [
    `default-src 'self'`,
    `script-src 'self' 'nonce-${randomBytes(16).toString('base64')}'`,
    `style-src 'self' 'unsafe-inline'`,
    `object-src 'none'`,
    `base-uri 'none'`,
    `form-action 'self'`,
    `frame-ancestors 'none'`,
  ].join('; ');
  // Next finds the nonce for its inline scripts in the request's copy.
  request.headers['content-security-policy'] = policy;
  request.headers['x-tailrace-client'] = clientAddress(request);
  request.headers['x-tailrace-path'] = request.url;

  response.setHeader('Content-Security-Policy', policy);
  response.setHeader('X-Content-Type-Options', 'nosniff');
  response.setHeader('X-Frame-Options', 'DENY');
  response.setHeader('Referrer-Policy', 'same-origin');
  response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
  if (request.url?.startsWith('/api/')) response.setHeader('Cache-Control', 'no-store');
  if (process.env.TAILRACE_CONSOLE_URL?.startsWith('https:')) {
    response.setHeader('Strict-Transport-Security', 'max-age=31536000');
  }
}

/** Behind a proxy, the address that the proxy added last. Earlier ones are the client's own claim. */
function clientAddress({ headers, socket }: IncomingMessage): string {
  const forwarded = process.env.TAILRACE_CONSOLE_URL && headers['x-forwarded-for']?.toString().split(',').at(-1);
  return (forwarded || socket.remoteAddress || '').trim().slice(0, 64);
}
