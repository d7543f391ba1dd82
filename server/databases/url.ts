import { TailraceError } from '@/server/errors';

export const URL_EXAMPLE = 'postgres://user:password@host:5432/database';

/** The URL may hold a password, so no error repeats it. */
export function parseUrl(text: string): URL {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  // A raw / ? or # in a password ends the authority early, and leaves the real @ further on.
  const strayAt = url && url.protocol !== 'file:' && (url.pathname + url.search).includes('@');
  if (!url || url.hash || strayAt) {
    throw new TailraceError(
      'bad-config',
      'The connection URL is not valid.',
      `Write it as ${URL_EXAMPLE}. Percent-encode / ? and # in a password and any @ after the host, or give the password as \${NAME}.`,
    );
  }
  return url;
}

export function decodeUrlPart(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new TailraceError('bad-config', 'The connection URL has a stray % sign.', 'Write a literal % as %25.');
  }
}

export function hostOf(url: URL): string {
  return decodeUrlPart(url.hostname).replace(/^\[(.*)\]$/, '$1');
}

export function refuseUnknownParameters(url: URL, known: string[]): void {
  for (const name of url.searchParams.keys()) {
    if (known.includes(name)) continue;
    throw new TailraceError(
      'bad-config',
      `The connection URL has the unknown parameter "${name}".`,
      `Remove it. The parameters are ${known.join(', ')}.`,
    );
  }
}
