import type { Position } from '@/server/changes/token';
import { lsnOf, NO_LSN, selectLsn, selectTimeMs } from '@/server/databases/sqlserver/catalog';
import { TailraceError } from '@/server/errors';
import type { CommitFacts, Range } from '@/server/sources/change-tables/method';
import type { Cell, Sessions } from '@/server/sources/driver/session';
import { gap } from '@/server/sources/gap';

/** A sequence number starts with its commit's LSN. */
const POSITION = selectLsn('SUBSTRING(xact_seqno, 1, 10)');
/** Those of the Snapshot Agent are longer, and are no commits. */
const COMMITS = 'dbo.MSrepl_transactions WHERE publisher_database_id = @database AND SUBSTRING(xact_seqno, 11, 6) = 0x';
/** Clean-up is held off for a whole number of hours. This much of that is not relied on. */
const MARGIN_MINUTES = 5;

/** One publisher database's part of the distribution database. */
export class Distributor {
  #databaseId?: number;

  constructor(
    readonly sessions: Sessions,
    readonly publisher: Sessions,
    readonly publication: string,
  ) {}

  async databaseId(): Promise<number> {
    if (this.#databaseId !== undefined) return this.#databaseId;
    const { name } = (await this.publisher.queryOne<{ name: string }>('SELECT DB_NAME() AS [name]'))!;
    const [found, other] = await this.sessions.query<{ id: number }>(
      `SELECT d.id AS [id] FROM dbo.MSpublisher_databases d
       JOIN dbo.MSpublications p ON p.publisher_id = d.publisher_id AND p.publisher_db = d.publisher_db
       WHERE d.publisher_db = @name AND p.publication = @publication AND p.publication_type = 0`,
      { name, publication: this.publication },
    );
    if (found && !other) return (this.#databaseId = found.id);
    throw new TailraceError(
      'prerequisite',
      `The distribution database has ${found ? 'several' : 'no'} transactional publications ${this.publication} of a database ${name}.`,
      'Check publication, distributor and distribution_db in the connection URL.',
    );
  }

  /** How long every command is kept, whether or not the subscribers have it. */
  async retentionHours(): Promise<number> {
    const sql = 'SELECT min_distretention AS [hours] FROM msdb.dbo.MSdistributiondbs WHERE name = DB_NAME()';
    return (await this.sessions.queryOne<{ hours: number }>(sql))?.hours ?? 0;
  }

  async captured(): Promise<Position> {
    const sql = `SELECT TOP (1) ${POSITION} AS [position] FROM ${COMMITS} ORDER BY xact_seqno DESC`;
    const last = await this.sessions.queryOne<{ position: Position }>(sql, { database: await this.databaseId() });
    return last?.position ?? NO_LSN;
  }

  /** Clean-up deletes commands before their transactions and keeps no low end, so only age proves that none is gone. */
  async requireKept(after: Position): Promise<void> {
    const hours = await this.retentionHours();
    const [own, next] = await this.sessions.query<{ position: Position; minutes: number }>(
      `SELECT TOP (2) ${POSITION} AS [position], DATEDIFF(minute, entry_time, GETDATE()) AS [minutes]
       FROM ${COMMITS} AND xact_seqno >= @after ORDER BY xact_seqno`,
      { database: await this.databaseId(), after: lsnOf(after) },
    );
    if (own?.position === after && (!next || next.minutes < hours * 60 - MARGIN_MINUTES)) return;
    throw gap(
      `The distribution database keeps commands for ${hours} hours, and may have removed some that were not read.`,
    );
  }

  /** The time is when the commit reached the distributor. */
  async commits({ after, through }: Range, limit: number): Promise<CommitFacts[]> {
    return (await this.sessions.page(
      `SELECT TOP (@limit) ${POSITION}, ${selectTimeMs('entry_time')}, NULL, NULL
       FROM ${COMMITS} AND xact_seqno > @after AND xact_seqno <= @through ORDER BY xact_seqno`,
      { limit, database: await this.databaseId(), after: lsnOf(after), through: lsnOf(through) },
    )) as CommitFacts[];
  }

  /** Both ends are included. */
  async *browse({ after, through }: Range): AsyncGenerator<Cell[][]> {
    yield* this.sessions.scan(
      'EXEC sp_browsereplcmds @xact_seqno_start = @after, @xact_seqno_end = @through, @publisher_database_id = @database',
      { after: `0x${after}`, through: `0x${through}`, database: await this.databaseId() },
    );
  }

  /** The command as it is stored. Its layout is not documented, but its text is in there as it is. */
  async storedCommand(commit: Position, firstId: number, lastId: number): Promise<Buffer> {
    const rows = await this.sessions.query<{ command: Buffer }>(
      `SELECT command AS [command] FROM dbo.MSrepl_commands
       WHERE publisher_database_id = @database AND xact_seqno = @commit AND command_id BETWEEN @firstId AND @lastId
       ORDER BY command_id`,
      { database: await this.databaseId(), commit: lsnOf(commit), firstId, lastId },
    );
    return Buffer.concat(rows.map(({ command }) => command));
  }

  /** Writes a marker to the publisher's log, which the Log Reader Agent brings here behind every earlier commit. */
  async postToken(): Promise<number> {
    const sql = `DECLARE @id int; EXEC sys.sp_posttracertoken @publication = @name, @tracer_token_id = @id OUTPUT; SELECT @id AS [id]`;
    return (await this.publisher.queryOne<{ id: number }>(sql, { name: this.publication }))!.id;
  }

  async hasToken(id: number): Promise<boolean> {
    const sql = 'SELECT 1 AS [found] FROM dbo.MStracer_tokens WHERE tracer_id = @id AND distributor_commit IS NOT NULL';
    return (await this.sessions.queryOne(sql, { id })) !== undefined;
  }
}
