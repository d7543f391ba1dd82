import { TailraceError } from '@/server/errors';
import { type Address, choiceOf, parseAddress } from '@/server/sources/driver/address';

const PORT = 1433;
const DISTRIBUTION_PARAMETERS = ['publication', 'distributor', 'distribution_db'];

export interface SqlServerAddress extends Address {
  /** Set for `capture=distribution`. */
  distribution?: { publication: string; distributor: Address };
}

export function parseSqlServerUrl(text: string): SqlServerAddress {
  const address = parseAddress(text, {
    example: 'sqlserver://user:password@host:1433/database',
    port: PORT,
    parameters: ['capture', 'domain', ...DISTRIBUTION_PARAMETERS],
  });
  const { parameters } = address;
  if (choiceOf(address, 'capture', ['cdc', 'distribution']) === 'cdc') {
    const stray = DISTRIBUTION_PARAMETERS.find((name) => parameters.has(name));
    if (!stray) return address;
    throw new TailraceError(
      'bad-config',
      `${stray} is not for CDC capture.`,
      'Remove it, or add capture=distribution.',
    );
  }
  const publication = parameters.get('publication');
  if (!publication) {
    throw new TailraceError('bad-config', 'The connection URL names no publication.', 'Add &publication=NAME.');
  }
  const distributor = { ...address, database: parameters.get('distribution_db') ?? 'distribution' };
  const remote = parameters.get('distributor');
  if (remote !== null) {
    const [, host, port = PORT] = /^\[?([\w.-]+|(?<=\[)[\da-f:]+)\]?(?::(\d{1,5}))?$/i.exec(remote) ?? [];
    if (!host) throw new TailraceError('bad-config', 'distributor is not a host.', 'Write it as host or host:port.');
    Object.assign(distributor, { host, port: Number(port) });
  }
  return { ...address, distribution: { publication, distributor } };
}
