import { kindFacts } from '@/components/connection-kinds';

type Parts = Partial<
  Record<'kind' | 'url' | 'host' | 'port' | 'path' | 'user' | 'password' | 'sslmode' | 'parameters', string>
>;

const trimmed = (text = '') => text.trim();
const encodePath = (path: string) => path.split('/').map(encodeURIComponent).join('/');

/** The URL that a connection form's fields stand for. A password is taken exactly as it was typed. */
export function urlOf({ kind = '', url, password = '', ...parts }: Parts): string {
  const secret = password && `:${encodeURIComponent(password)}`;
  if (url !== undefined) {
    const typed = trimmed(url);
    const [login, start] = /^(\w+:\/\/[^:/@]+)(?::[^/]*)?@/.exec(typed) ?? [];
    if (secret && !login) throw new Error('The URL names no user for this password. Write it as scheme://user@host/…');
    return secret ? `${start}${secret}@${typed.slice(login!.length)}` : typed;
  }
  const [host, user, path] = [trimmed(parts.host), trimmed(parts.user), trimmed(parts.path)];
  if (kind === 'file') return `file:///${encodePath(path.replace(/^\/+/, ''))}`;
  if (/[/@\s]/.test(host))
    throw new Error('The host is a name or an address alone. For a whole URL, choose “Paste a URL instead”.');
  const address = /^[^:]+:\d+$|\]:\d+$/.test(host)
    ? host
    : `${/^[^[].*:|^:/.test(host) ? `[${host}]` : host}:${trimmed(parts.port) || kindFacts(kind).port}`;
  const query = [parts.sslmode && `sslmode=${parts.sslmode}`, trimmed(parts.parameters).replace(/^[?&]/, '')]
    .filter(Boolean)
    .join('&');
  return `${kind}://${user || secret ? `${encodeURIComponent(user)}${secret}@` : ''}${address}${path && `/${encodeURIComponent(path)}`}${query && `?${query}`}`;
}

/** A name for a new thing, made from `wish`, that none of `taken` has. */
export function freeName(wish: string, taken: string[]): string {
  const base =
    wish
      .replace(/[^\p{L}\p{N}_.-]+/gu, '-')
      .replace(/^[_.-]+/, '')
      .slice(0, 58) || 'connection';
  let name = base;
  for (let count = 2; taken.includes(name); count++) name = `${base}-${count}`;
  return name;
}

/** The database or folder that a URL ends in, or else its scheme. */
export function wishOf(url: string): string {
  const [, scheme = '', rest = ''] = /^(\w*):\/\/[^/?]*([^?]*)/.exec(url) ?? [];
  return (
    rest
      .split('/')
      .findLast(Boolean)
      ?.replace(/%[0-9a-f]{2}/gi, '') ?? scheme
  );
}
