import { setTimeout as sleep } from 'node:timers/promises';
import type { Block } from '@/server/changes/block';
import type { Checkpoint } from '@/server/changes/token';
import type { ServerFacts } from '@/server/databases/oracle/catalog';
import { hasNumber, LOG_MOVED } from '@/server/databases/oracle/errors';
import { APPLY_FIX, tableGap } from '@/server/sources/driver/faults';
import type { Poller } from '@/server/sources/driver/polling';
import { fault } from '@/server/sources/driver/tables';
import { gap } from '@/server/sources/gap';
import type { SourceHealth, StreamOptions } from '@/server/sources/source';
import { CommitWriter } from './commit-writer';
import type { OracleDatabase } from './database';
import { MinedTable } from './mined-table';
import { Code, Miner, tableList } from './miner';
import { checkpointAt, earlier, positionThrough, readHorizon, resumeScn, type Scn, valueOf } from './positions';
import { Transactions } from './transactions';

const OTHER_CODES: number[] = [Code.Start, Code.Commit, Code.Rollback];
const TABLE_CODES = Object.values(Code).filter((code) => !OTHER_CODES.includes(code) && code !== Code.MissingScn);
/** The SCN moves even when nothing else does, so not every poll is worth a record. */
const POLLS_PER_PROGRESS = 3;
const ATTEMPTS = 5;
const LONG_TRANSACTION_MS = 3_600_000;

/** Mining from one checkpoint on. A step that fails halfway leaves it useless. */
interface Run {
  miner: Miner;
  transactions: Transactions;
  writer: CommitWriter;
}

export class RedoPoller implements Poller {
  #run?: Run;
  /** The last boundary that was handed over. */
  #delivered: Checkpoint;
  #polls = 0;
  #oldest?: { start?: Scn; sinceMs: number };

  constructor(
    readonly database: OracleDatabase,
    readonly server: ServerFacts,
    readonly options: StreamOptions,
    readonly memoryBytes?: number,
  ) {
    this.#delivered = options.from;
  }

  async *step(): AsyncGenerator<Block, boolean> {
    for (let attempt = 1, insideUow = false; ; attempt++) {
      try {
        const blocks = this.#mine((this.#run ??= await this.#start()));
        for (let next; ; yield next.value) {
          if ((next = await blocks.next()).done) return next.value;
          this.#delivered = next.value.end ?? this.#delivered;
          insideUow = !next.value.end;
        }
      } catch (error) {
        if (!hasNumber(error, LOG_MOVED) || insideUow || attempt === ATTEMPTS) throw error;
        await this.close();
        await sleep(this.database.address.pollMs, undefined, { signal: this.options.signal });
      }
    }
  }

  async tend(): Promise<SourceHealth> {
    const start = this.#run?.transactions.oldestStart;
    if (!start || start !== this.#oldest?.start) this.#oldest = { start, sinceMs: performance.now() };
    if (performance.now() - this.#oldest.sinceMs < LONG_TRANSACTION_MS) return { warnings: [] };
    const message = `A transaction has been open for over an hour. A restart needs every log since SCN ${valueOf(start!)}.`;
    return { warnings: [fault('long-transaction', message, 'End it, or keep the archived logs until it ends.', true)] };
  }

  async close(): Promise<void> {
    const run = this.#run;
    this.#run = undefined;
    await run?.miner.close();
    run?.transactions.close();
  }

  async #start(): Promise<Run> {
    const { database, server, options } = this;
    const resume = resumeScn(this.#delivered, server);
    const tables = options.tables.map((table, handle) => new MinedTable(database, server, table, handle));
    for (const table of tables) await table.readCatalog();
    const filter = { tables: options.tables, tableCodes: TABLE_CODES, otherCodes: OTHER_CODES };
    return {
      miner: new Miner(database.sessions, server, filter, resume),
      transactions: new Transactions(tables, this.memoryBytes),
      writer: new CommitWriter(tables, this.#delivered.restart),
    };
  }

  async *#mine(run: Run): AsyncGenerator<Block, boolean> {
    const { miner, transactions, writer } = run;
    const horizon = await readHorizon(this.database.sessions);
    if (positionThrough(horizon.scn) < this.#delivered.position) {
      throw gap(`The database is at SCN ${valueOf(horizon.scn)}, which is before what was already read.`);
    }
    if (horizon.scn <= miner.scn) return true;
    for await (const rows of miner.step(horizon.scn, () => this.#requireSameTables())) {
      for (const row of rows) transactions.add(row);
      yield* this.#writeCommitted(run);
    }
    transactions.settle();
    yield* this.#writeCommitted(run);

    const caughtUp = miner.scn === horizon.scn;
    if (caughtUp) transactions.forgetBefore(horizon.oldest);
    const reached = checkpointAt({ scn: miner.scn, oldest: earlier(miner.scn, transactions.oldestStart) }, this.server);
    const due = !caughtUp || this.#polls++ % POLLS_PER_PROGRESS === 0;
    if (due && reached.position > this.#delivered.position) {
      writer.builder.progress(reached, BigInt(caughtUp ? Date.now() : transactions.seconds * 1000) * 1000n);
    }
    writer.builder.flush();
    for (const block of writer.builder.ready.splice(0)) yield { ...block, backlog: !caughtUp };
    return caughtUp;
  }

  async *#writeCommitted({ transactions, writer }: Run): AsyncGenerator<Block> {
    const commits = transactions.committed.splice(0);
    const delivered = this.#delivered.position;
    for await (const block of writer.write(commits.filter(({ position }) => position > delivered))) {
      yield { ...block, backlog: true };
    }
    for (const { changes } of commits) changes.close();
  }

  /** LogMiner labels redo with today's names, so a dropped or renamed table's rows would just be missing. */
  async #requireSameTables(): Promise<void> {
    const { tables } = this.options;
    const found = await this.database.sessions.query<{ schema: string; name: string; id: string }>(
      `SELECT owner AS "schema", object_name AS "name", TO_CHAR(object_id) AS "id" FROM all_objects
       WHERE object_type = 'TABLE' AND (owner, object_name) IN (${tableList(tables)})`,
    );
    const byId = new Map(found.map((table) => [table.id, table]));
    const gone = tables.find(({ schema, name, tableId }) => {
      const today = byId.get(tableId);
      return today?.schema !== schema || today.name !== name;
    });
    if (gone) throw tableGap(gone, 'was dropped or renamed', `Change the group to match. ${APPLY_FIX}`);
  }
}
