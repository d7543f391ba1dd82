import type { TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { type Check, check, summarize } from '@/server/checks';
import {
  bracket,
  listTables,
  openSnapshotView,
  readDatabaseFacts,
  requireTable,
} from '@/server/databases/sqlserver/catalog';
import { TailraceError } from '@/server/errors';
import { uncapturedColumns } from '@/server/sources/change-tables/layouts';
import type { CaptureMethod, Follower, LoadableTable } from '@/server/sources/change-tables/method';
import { waitFor } from '@/server/sources/change-tables/waiting';
import { refusalOf, type Session, type Sessions } from '@/server/sources/driver/session';
import { buildShape, chosenColumns, fault } from '@/server/sources/driver/tables';
import type { CapturedTable, Notify, SourceSpec, TableSelection } from '@/server/sources/source';
import { checkDatabase, checkTable, COMMON_CHECKS, loadable } from '@/server/sources/sqlserver/common';
import { addArticleFix, articleFault, readArticles, readPublishedTable } from './articles';
import { Distributor } from './distributor';
import { DistributionFollower, publishedId } from './follower';

const PASSED = {
  published: 'The database has the publication.',
  'distribution-grants': 'The user may post tracer tokens and read the distribution database.',
  'distribution-retention': 'The distribution database keeps commands after its subscribers have them.',
  articles: 'Every table is an article whose commands can be read exactly.',
  ...COMMON_CHECKS,
};

const LOG_READER = { process: 'the Log Reader Agent', fix: 'Start it, and see its errors in Replication Monitor.' };

/** Reads the commands that transactional replication keeps for its subscribers. */
export class DistributionMethod implements CaptureMethod {
  readonly #distributor: Distributor;

  constructor(
    readonly spec: SourceSpec,
    readonly sessions: Sessions,
    distributor: Sessions,
    readonly publication: string,
    readonly pollMs: number,
  ) {
    this.#distributor = new Distributor(distributor, sessions, publication);
  }

  async identity(): Promise<string> {
    const { family, name } = await readDatabaseFacts(this.sessions);
    return `sqlserver:${family}:${name}:distribution`;
  }

  listTables(): Promise<TableName[]> {
    return listTables(this.sessions);
  }

  async check(selections: TableSelection[]): Promise<Check[]> {
    const { sessions, publication } = this;
    const facts = await readDatabaseFacts(sessions);
    const faults = checkDatabase(facts);
    if (!facts.published) {
      return [
        ...faults,
        fault('published', `${facts.name} is not published.`, 'Use CDC capture: remove capture=distribution.'),
      ];
    }
    const refusal = await refusalOf(this.#probe());
    if (refusal) {
      const fix = `Check the publication's name. Here and in the distribution database: ALTER ROLE db_owner ADD MEMBER ${bracket(facts.user)}; in the distributor's msdb: GRANT SELECT ON dbo.MSdistributiondbs TO ${bracket(facts.user)};`;
      return [...faults, fault('distribution-grants', `${facts.user} cannot read the publication. ${refusal}`, fix)];
    }
    if ((await this.#distributor.retentionHours()) < 1) {
      const fix = `At the distributor: EXEC sp_changedistributiondb @database = N'distribution', @property = N'min_distretention', @value = 24;`;
      faults.push(fault('distribution-retention', 'Commands are removed as soon as the subscribers have them.', fix));
    }
    const articles = await readArticles(sessions, publication);
    for (const selection of selections) {
      const { objectId } = await requireTable(sessions, selection);
      if (!articles.some((article) => article.objectId === objectId)) {
        faults.push(
          fault(
            'articles',
            `${selection.schema}.${selection.name} is not in ${publication}.`,
            addArticleFix(publication, selection),
          ),
        );
        continue;
      }
      const table = await readPublishedTable(sessions, publication, selection);
      const refused = articleFault(table);
      if (refused) faults.push(check('articles', '', refused));
      else faults.push(...(await checkTable(sessions, selection, table, facts)));
      const fix = 'Add them to the article with sp_articlecolumn, then run `tailrace apply`.';
      faults.push(...uncapturedColumns(table, selection.columns ? [] : table.unpublished, fix));
    }
    return summarize(PASSED, faults);
  }

  async table(selection: TableSelection): Promise<LoadableTable> {
    const table = await readPublishedTable(this.sessions, this.publication, selection);
    const chosen = chosenColumns(selection, table.columns);
    const origin = { ...this.spec, database: 'sqlserver' as const, tableId: publishedId(table) };
    return loadable(table, chosen, buildShape(table, chosen, origin));
  }

  async enable(tables: TableSelection[]): Promise<void> {
    for (const table of tables) {
      const refused = articleFault(await readPublishedTable(this.sessions, this.publication, table));
      if (refused) throw new TailraceError('unsupported', refused.message, refused.fix);
    }
  }

  captured(): Promise<Position> {
    return this.#distributor.captured();
  }

  async catchUp(notify?: Notify): Promise<Position> {
    const token = await this.#distributor.postToken();
    const ask = async () => (await this.#distributor.hasToken(token)) || this.captured();
    await waitFor({ ...LOG_READER, pollMs: this.pollMs, notify }, ask);
    return this.captured();
  }

  follow(tables: CapturedTable[]): Follower {
    return new DistributionFollower(this.spec, this.#distributor, tables);
  }

  openStableView(table: TableName): Promise<Session | undefined> {
    return openSnapshotView(this.sessions, table);
  }

  async retentionMs(): Promise<number> {
    return (await this.#distributor.retentionHours()) * 3_600_000;
  }

  async close(): Promise<void> {
    await Promise.all([this.sessions.close(), this.#distributor.sessions.close()]);
  }

  async #probe(): Promise<void> {
    await Promise.all([this.captured(), this.#distributor.retentionHours()]);
    for (const sessions of [this.sessions, this.#distributor.sessions]) {
      const role = await sessions.queryOne<{ owner: number }>(`SELECT IS_MEMBER('db_owner') AS [owner]`);
      if (role?.owner !== 1) throw new TailraceError('prerequisite', 'It is not a db_owner of both databases.');
    }
  }
}
