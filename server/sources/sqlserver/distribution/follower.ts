import { isDeepStrictEqual } from 'node:util';
import { type Position, toHex } from '@/server/changes/token';
import { Layouts, tableIdOf } from '@/server/sources/change-tables/layouts';
import {
  type Change,
  type CommitFacts,
  type Feed,
  type Follower,
  later,
  type Range,
} from '@/server/sources/change-tables/method';
import { Unreadable } from '@/server/sources/driver/canonical';
import { APPLY_FIX, placed, tableGap } from '@/server/sources/driver/faults';
import type { Cell } from '@/server/sources/driver/session';
import { buildShape, chosenColumns } from '@/server/sources/driver/tables';
import type { CapturedTable, SourceHealth, SourceSpec, TableSelection } from '@/server/sources/source';
import { type Article, articleFault, type PublishedTable, readArticles, readPublishedTable } from './articles';
import { CommandReader } from './commands';
import type { Distributor } from './distributor';
import { type Call, isDoubtful, parseCall, type Quoting } from './literals';

/** Where sp_browsereplcmds puts what we need. */
const [SEQUENCE, ARTICLE, TYPE, PARTIAL, TEXT, COMMAND_ID] = [0, 3, 4, 5, 10, 11];
const ROW_CHANGE = 30;
const LSN_BYTES = 10;
/** A quiet publication gets a token this often, so that our position stays younger than the retention. */
const TOKEN_INTERVAL_MS = 600_000;

/** Arguments have no names, so any change to the published columns makes a new table of it. */
export function publishedId(table: PublishedTable): string {
  const all: TableSelection = { schema: table.schema, name: table.name };
  return tableIdOf(
    `${table.objectId}-${table.article.id}`,
    all,
    table.columns.map(({ id }) => id),
  );
}

interface Command {
  commit: Position;
  firstId: number;
  lastId: number;
  row: Cell[];
  text: string;
}

export class DistributionFollower implements Follower {
  readonly #layouts: Layouts<Article, CommandReader>;
  #readers = new Map<number, CommandReader>();
  /** The server has been seen to write a quote twice, after which every command has one reading. */
  #doublesQuotes = false;
  #tokenMs = performance.now();

  constructor(
    readonly spec: SourceSpec,
    readonly distributor: Distributor,
    readonly tables: CapturedTable[],
  ) {
    this.#layouts = new Layouts(tables);
  }

  async refresh(after: Position): Promise<void> {
    const articles = await this.#readArticles();
    await this.#layouts.refresh(articles, (table, handle) => this.#readLayout(table, handle));
    this.#readers = new Map(articles.map(({ id }, handle) => [id, this.#layouts.current[handle]!]));
    if (this.tables.length > 0) await this.distributor.requireKept(after);
  }

  async verify(after: Position): Promise<void> {
    if (this.tables.length > 0) await this.distributor.requireKept(after);
    this.#layouts.requireUnchanged(await this.#readArticles());
  }

  commits(range: Range, limit: number): Promise<CommitFacts[]> {
    return this.distributor.commits(range, limit);
  }

  feeds(range: Range): Feed[] {
    return range.after < range.through ? [this.#read(range)] : [];
  }

  async tend(): Promise<SourceHealth> {
    if (performance.now() - this.#tokenMs > TOKEN_INTERVAL_MS) {
      await this.distributor.postToken();
      this.#tokenMs = performance.now();
    }
    return { warnings: [] };
  }

  async *#read(range: Range): Feed {
    let previous: Command | undefined;
    // Past this, every command is wanted.
    let start: Position | undefined = this.tables.map(({ since }) => since).reduce(later, range.after);
    for await (const commands of joinCommands(this.distributor.browse(range))) {
      const changes: Change[] = [];
      for (const command of commands) {
        const { commit, firstId, row, text } = command;
        const reader = this.#readers.get(row[ARTICLE] as number);
        // A negative type is a step of a snapshot for a new subscriber.
        if (!reader || (row[TYPE] as number) < 0) continue;
        const { route } = reader;
        if (start && commit > start) start = undefined;
        if (start && commit <= later(range.after, this.tables[route.handle]!.since)) continue;
        try {
          requireRowChange(command, previous);
          let call = parseCall(text, this.#doublesQuotes ? 'doubled' : 'plain');
          if (!this.#doublesQuotes && (!call || call.doubtful || !reader.fits(call)))
            call = await this.#confirmedCall(command, reader);
          if (!call || !reader.fits(call))
            throw new Unreadable("its command is not a call of the article's procedures");
          const { operation, before, after } = reader.read(call);
          changes.push({ commit, order: firstId, route, operation, before, after });
        } catch (error) {
          throw placed(error, route.shape, `in command ${firstId} at LSN ${commit}`);
        }
        previous = command;
      }
      yield changes;
    }
  }

  /** The one reading whose doubtful text is in the stored command. */
  async #confirmedCall({ commit, firstId, lastId, text }: Command, reader: CommandReader): Promise<Call | undefined> {
    const stored = await this.distributor.storedCommand(commit, firstId, lastId);
    const isStored = (value: string) =>
      (['utf16le', 'utf8'] as const).some((encoding) => stored.includes(Buffer.from(value, encoding)));
    const isConfirmed = (value: string, quoting: Quoting) =>
      isStored(value) && (quoting === 'plain' || !value.includes("'") || !isStored(value.replaceAll("'", "''")));
    const readings = (['doubled', 'plain'] as const).flatMap((quoting) => {
      const call = parseCall(text, quoting);
      const values = call?.arguments.filter(isDoubtful).map((argument) => argument!.slice(1)) ?? [];
      return call && reader.fits(call) && values.every((value) => isConfirmed(value, quoting))
        ? [{ quoting, call }]
        : [];
    });
    const [first, second] = readings;
    if (second && !isDeepStrictEqual(first!.call, second.call)) {
      throw new Unreadable('its text has quotes that can be read in two ways');
    }
    this.#doublesQuotes = !second && first?.quoting === 'doubled';
    return first?.call;
  }

  async #readArticles(): Promise<Article[]> {
    const articles = await readArticles(this.distributor.publisher, this.distributor.publication);
    const byId = new Map(articles.map((article) => [`${article.objectId}-${article.id}`, article]));
    return this.tables.map((table) => {
      const article = byId.get(table.tableId.split('/')[0]!);
      if (article?.whole === 1) return article;
      throw tableGap(table, 'is no longer published whole, or has no active subscription');
    });
  }

  async #readLayout(captured: CapturedTable, handle: number): Promise<CommandReader> {
    const table = await readPublishedTable(this.distributor.publisher, this.distributor.publication, captured);
    const { tableId } = captured;
    if (publishedId(table) !== tableId) throw tableGap(captured, 'is now published with other columns', APPLY_FIX);
    const fault = articleFault(table);
    if (fault) throw tableGap(captured, `can no longer be captured. ${fault.message.slice(0, -1)}`, fault.fix);
    const shape = buildShape(table, chosenColumns(captured, table.columns), {
      ...this.spec,
      database: 'sqlserver',
      tableId,
    });
    return new CommandReader(table, { handle, shape });
  }
}

function requireRowChange({ commit, firstId, row }: Command, previous: Command | undefined): void {
  if (row[TYPE] !== ROW_CHANGE) throw new Unreadable(`its command is of type ${row[TYPE] as number}, not a row change`);
  const sequence = row[SEQUENCE] as Buffer;
  for (let at = LSN_BYTES; at < sequence.length; at++) {
    if (sequence[at] !== 0) throw new Unreadable('the Log Reader Agent has split its transaction (-MaxCmdsInTran)');
  }
  if (previous && (commit === previous.commit ? firstId <= previous.firstId : commit < previous.commit)) {
    throw new Unreadable('its command came out of order');
  }
}

/** For ten bytes, a loop beats the call into `Buffer.equals`. */
function isSame(a: Buffer, b: Buffer): boolean {
  for (let at = LSN_BYTES - 1; at >= 0; at--) if (a[at] !== b[at]) return false;
  return true;
}

/** A long command spans rows. */
async function* joinCommands(batches: AsyncIterable<Cell[][]>): AsyncGenerator<Command[]> {
  let open: Command | undefined;
  let [partial, sequence, commit] = [false, Buffer.alloc(0) as Buffer, ''];
  for await (const rows of batches) {
    const whole: Command[] = [];
    for (const row of rows) {
      const id = row[COMMAND_ID] as number;
      const text = (row[TEXT] as string | null) ?? '';
      if (!isSame(sequence, row[SEQUENCE] as Buffer))
        commit = toHex((sequence = row[SEQUENCE] as Buffer), 0, LSN_BYTES);
      if (open?.commit === commit && open.row[ARTICLE] === row[ARTICLE] && (partial || id === open.lastId)) {
        open.text += text;
        open.lastId = id;
      } else {
        if (open) whole.push(open);
        open = { commit, firstId: id, lastId: id, row, text };
      }
      partial = Boolean(row[PARTIAL]);
    }
    yield whole;
  }
  if (open) yield [open];
}
