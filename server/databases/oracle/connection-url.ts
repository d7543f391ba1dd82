import { type Address, choiceOf, parseAddress, tlsOf, unsupportedTls } from '@/server/sources/driver/address';
import { TailraceError } from '@/server/errors';

export interface OracleAddress extends Address {
  /** Types NUMBER and FLOAT columns that have no precision as text. */
  numberAsText: boolean;
}

export function parseOracleUrl(text: string): OracleAddress {
  const address = parseAddress(text, {
    example: 'oracle://user:password@host:1521/service',
    port: 1521,
    parameters: ['unbounded_number', 'wallet', 'sslpassword'],
  });
  return { ...address, numberAsText: choiceOf(address, 'unbounded_number', ['decimal', 'text']) === 'text' };
}

export function connectionAttributes(address: OracleAddress) {
  const { host, port, database, user, password, parameters } = address;
  if (/[()=\s"']/.test(host + database)) {
    const message = 'The connection URL has a host or service name that Oracle Net cannot carry.';
    throw new TailraceError('bad-config', message, 'Give the plain service name, as `lsnrctl services` lists it.');
  }
  if (parameters.has('sslrootcert')) {
    const fix = 'Name the CA in NODE_EXTRA_CA_CERTS, or give the folder of an ewallet.pem as ?wallet=/path.';
    throw new TailraceError('bad-config', 'The Oracle driver does not take sslrootcert.', fix);
  }
  const tls = tlsOf(address);
  if (tls && !tls.rejectUnauthorized) throw unsupportedTls('Oracle', address, 'verify-full, verify-ca or disable');
  const protocol = tls || parameters.has('wallet') ? 'tcps' : 'tcp';
  return {
    user,
    password,
    connectString: `(DESCRIPTION=(ADDRESS=(PROTOCOL=${protocol})(HOST=${host})(PORT=${port}))(CONNECT_DATA=(SERVICE_NAME=${database})))`,
    sslServerDNMatch: !tls?.checkServerIdentity,
    walletLocation: parameters.get('wallet') ?? undefined,
    walletPassword: parameters.get('sslpassword') ?? undefined,
    connectTimeout: Math.ceil(address.connectTimeoutSeconds),
    // Keep-alive probes, in minutes, so that a dead peer is noticed.
    expireTime: 1,
    program: 'tailrace',
  };
}
