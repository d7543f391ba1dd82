import { Installation } from '@/demo/installation';
import type { MysqlServer } from '@/demo/servers/mysql';
import type { MysqlWorkload } from './mysql-workloads';
import type { Bench } from './suite';

/** The group `source`, on a database of its own. */
export class MysqlGroup {
  private constructor(
    readonly bench: Bench,
    readonly server: MysqlServer,
    readonly database: string,
    readonly workload: MysqlWorkload,
    readonly tailrace: Installation,
  ) {}

  /** `further` has more sections of tailrace.yaml. */
  static async create(
    bench: Bench,
    server: MysqlServer,
    workload: MysqlWorkload,
    further: { connections?: object; [section: string]: object | undefined } = {},
  ): Promise<MysqlGroup> {
    const database = workload.name.toLowerCase().replace(' ', '_');
    await server.query('', `CREATE DATABASE ${database}`);
    await workload.prepare(server, database);
    await server.query('', 'FLUSH BINARY LOGS');
    const tailrace = await Installation.create();
    bench.onEnd(() => tailrace.remove());
    await tailrace.apply({
      ...further,
      connections: { source: { url: server.url(database) }, ...further.connections },
      groups: { source: { connection: 'source', tables: [`${database}.*`] } },
    });
    return new MysqlGroup(bench, server, database, workload, tailrace);
  }

  /** Returns the binlog files that hold the backlog, and nothing else. */
  async writeBacklog(changes: number): Promise<string[]> {
    const files = async () =>
      (await this.server.query<{ Log_name: string }>('', 'SHOW BINARY LOGS')).map((row) => row.Log_name);
    const earlier = (await files()).length - 1;
    this.bench.say(`Writing ${changes} changes: ${this.workload.name}`);
    await this.workload.write(this.server, this.database, changes);
    // Leaves the server no pages to write while something is being timed.
    await this.server.query(this.database, `FLUSH TABLES ${this.workload.tables.join()} FOR EXPORT`).catch(() => []);
    return (await files()).slice(earlier);
  }
}
