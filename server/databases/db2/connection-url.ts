import { TailraceError } from '@/server/errors';
import { type Address, choiceOf, parseAddress, tlsOf, unsupportedTls } from '@/server/sources/driver/address';

export type Platform = 'luw' | 'zos' | 'ibmi';

export interface Db2Address extends Address {
  platform: Platform;
  /** The schema of Capture's control tables. */
  captureSchema: string;
}

const OTHER_MAINFRAME_SOURCES = ['vsam', 'ims', 'adabas', 'idms', 'datacom'];

export function parseDb2Url(text: string): Db2Address {
  const address = parseAddress(text, {
    example: 'db2://user:password@host:50000/database',
    port: 50_000,
    parameters: ['platform', 'capture_schema'],
  });
  const named = address.parameters.get('platform')?.toLowerCase() ?? '';
  if (OTHER_MAINFRAME_SOURCES.includes(named)) {
    const message = `${named.toUpperCase()} is not supported as a source.`;
    throw new TailraceError('unsupported', message, 'Of the mainframe sources, only Db2 is: use platform=zos or ibmi.');
  }
  return {
    ...address,
    platform: choiceOf(address, 'platform', ['luw', 'zos', 'ibmi']),
    captureSchema: address.parameters.get('capture_schema') ?? 'ASN',
  };
}

export function connectionString(address: Db2Address): string {
  const tls = tlsOf(address);
  if (tls && !tls.rejectUnauthorized) throw unsupportedTls('Db2', address, 'verify-full, verify-ca or disable');
  const settings = Object.entries({
    DATABASE: address.database,
    HOSTNAME: address.host,
    PORT: `${address.port}`,
    PROTOCOL: 'TCPIP',
    UID: address.user,
    PWD: address.password,
    ProgramName: 'tailrace',
    ...(tls && { SECURITY: 'SSL', SSLClientHostnameValidation: tls.checkServerIdentity ? 'OFF' : 'Basic' }),
    ...(tls?.ca && { SSLServerCertificate: address.parameters.get('sslrootcert')! }),
  });
  const uncarried = settings.find(([, value]) => /[;\0]/.test(value));
  if (uncarried) {
    const message = `The Db2 driver cannot carry a semicolon in ${uncarried[0]}.`;
    throw new TailraceError('bad-config', message, 'Choose a value without one.');
  }
  return settings.map(([name, value]) => `${name}=${value};`).join('');
}
