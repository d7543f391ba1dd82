import { describe } from 'vitest';
import type { MysqlOptions } from '@/demo/servers/mysql';
import { sourceContract } from '@/tests/sources/contract';
import { missing } from '@/tests/support/servers';
import { useServer } from './database';

const servers: Record<string, MysqlOptions> = {
  'MySQL 8.4': { version: 'mysql-8.4' },
  'MySQL 9 without GTIDs or checksums': {
    version: 'mysql-9',
    settings: { 'gtid-mode': 'OFF', 'binlog-checksum': 'NONE' },
  },
  'MariaDB 10.11': { version: 'mariadb-10.11' },
};

for (const [name, options] of Object.entries(servers)) {
  describe.skipIf(missing(options.version!))(`${name} as a source`, () => sourceContract(useServer(options)));
}
