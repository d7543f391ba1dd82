import { Database, Folder, type LucideIcon, Radio } from 'lucide-react';
import { capitalize } from './format';

export interface KindFacts {
  title: string;
  icon: LucideIcon;
  uses: ('source' | 'target')[];
  port?: number;
  /** What the URL's path names. */
  path?: string;
  /** Its source has never run against a live server. */
  unproven?: boolean;
  /** An example of its URL parameters. */
  parameters?: string;
}

const database = { icon: Database, path: 'Database', parameters: 'sslrootcert=/path/ca.pem' };

const KINDS: Record<string, KindFacts> = {
  postgres: { ...database, title: 'PostgreSQL', uses: ['source', 'target'], port: 5432 },
  mysql: { ...database, title: 'MySQL', uses: ['source', 'target'], port: 3306 },
  oracle: {
    ...database,
    title: 'Oracle',
    uses: ['source'],
    port: 1521,
    path: 'Service name',
    parameters: 'wallet=/path/wallet',
    unproven: true,
  },
  sqlserver: { ...database, title: 'SQL Server', uses: ['source'], port: 1433, unproven: true },
  db2: { ...database, title: 'Db2', uses: ['source'], port: 50000, parameters: 'platform=luw', unproven: true },
  kafka: { title: 'Kafka', icon: Radio, uses: ['target'], port: 9092, parameters: 'brokers=b2:9092,b3:9092' },
  file: { title: 'Files', icon: Folder, uses: ['target'], path: 'Folder' },
};

/** How the console shows a kind of connection. */
export function kindFacts(kind: string): KindFacts {
  return KINDS[kind] ?? { ...database, title: capitalize(kind), uses: ['source', 'target'] };
}

export function withoutScheme(address: string): string {
  return address.replace(/^[a-z0-9+]+:\/\//, '');
}
