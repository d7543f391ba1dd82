import { parseSqlServerUrl } from '@/server/databases/sqlserver/connection-url';
import { ChangeTableSource } from '@/server/sources/change-tables';
import type { Address } from '@/server/sources/driver/address';
import { type Session, Sessions } from '@/server/sources/driver/session';
import type { Source, SourceSpec } from '@/server/sources/source';
import { CdcMethod } from './cdc/method';
import { DistributionMethod } from './distribution/method';

async function connectDriver(address: Address): Promise<Session> {
  return (await import('@/server/databases/sqlserver/driver')).connectSqlServer(address);
}

export function openSqlServer(spec: SourceSpec, connect = connectDriver): Source {
  const { distribution, ...address } = parseSqlServerUrl(spec.url);
  const sessions = new Sessions(() => connect(address));
  if (!distribution) return new ChangeTableSource(new CdcMethod(spec, sessions, address.pollMs));
  const distributor = new Sessions(() => connect(distribution.distributor));
  return new ChangeTableSource(
    new DistributionMethod(spec, sessions, distributor, distribution.publication, address.pollMs),
  );
}
