import { type Db2Address, parseDb2Url } from '@/server/databases/db2/connection-url';
import { connectDb2 } from '@/server/databases/db2/driver';
import { ChangeTableSource } from '@/server/sources/change-tables';
import { type Session, Sessions } from '@/server/sources/driver/session';
import type { Source, SourceSpec } from '@/server/sources/source';
import { Control } from './control-tables';
import { Db2Method } from './method';

export function openDb2(spec: SourceSpec, connect: (address: Db2Address) => Promise<Session> = connectDb2): Source {
  const address = parseDb2Url(spec.url);
  return new ChangeTableSource(new Db2Method(spec, new Control(new Sessions(() => connect(address)), address)));
}
