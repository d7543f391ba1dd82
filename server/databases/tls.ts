import { readFileSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { codeOf, messageOf, TailraceError } from '@/server/errors';

/** The same URL parameters, with libpq's meaning, for every kind of server. */
export const TLS_PARAMETERS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'sslpassword'];

const MODES = ['verify-full', 'verify-ca', 'require', 'disable'];

export const TLS_FIX =
  'Use the host name that is on the certificate, and give a private CA as ?sslrootcert=/path/ca.pem. ' +
  'To opt out, add sslmode=verify-ca (any name), require (any certificate) or disable (no TLS).';

function isLocal(host: string): boolean {
  return /^(localhost|::1)$/i.test(host) || host.startsWith('/') || (isIPv4(host) && host.startsWith('127.'));
}

/** Full verification, unless the host is this machine or the URL opts out. Files are read anew on each call. */
export function tlsOptions(host: string, parameters: URLSearchParams): ConnectionOptions | undefined {
  const namesFiles = parameters.has('sslrootcert') || parameters.has('sslcert');
  const mode = parameters.get('sslmode')?.toLowerCase() ?? (isLocal(host) && !namesFiles ? 'disable' : 'verify-full');
  if (!MODES.includes(mode)) {
    throw new TailraceError('bad-config', `sslmode=${mode} is not supported.`, `Use one of ${MODES.join(', ')}.`);
  }
  if (mode === 'disable') return undefined;
  const ca = parameters.get('sslrootcert') === 'system' ? undefined : readPem(parameters, 'sslrootcert');
  return {
    ca,
    cert: readPem(parameters, 'sslcert'),
    key: readPem(parameters, 'sslkey'),
    passphrase: parameters.get('sslpassword') ?? undefined,
    rejectUnauthorized: mode !== 'require' || ca !== undefined,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}

function readPem(parameters: URLSearchParams, name: string): Buffer | undefined {
  const path = parameters.get(name);
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new TailraceError('bad-config', `Cannot read ${name}: ${messageOf(error)}`, 'Give its absolute path.');
  }
}

export function isCertificateError(error: unknown): boolean {
  return /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|^ERR_(OSSL|SSL_TLSV1)/.test(codeOf(error) ?? '');
}
