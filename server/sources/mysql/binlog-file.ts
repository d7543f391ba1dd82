import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Block } from '@/server/changes/block';
import { ByteWriter } from '@/server/changes/byte-writer';
import { qualifiedName, type TableName } from '@/server/changes/table';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { EVENT_HEADER_BYTES, HeaderField } from './binlog/codes';
import { MAX_EVENT_BYTES } from './binlog/compression';
import { BinlogDecoder, damaged, type FollowedTable, type Tables } from './binlog/decoder';
import { encryptedFile, EventReader, FIRST_EVENT_OFFSET, type RawEvents } from './binlog/events';
import { readUint32LE } from './binlog/field-reader';
import { parseLayout } from './binlog/table-map';
import { Malformed } from './faults';
import { SERVER_BYTES } from './positions';
import { buildShape, writerFromLayout } from './shapes';
import { Tracker } from './tracker';

/** The committed changes to every table in a binlog file, which may be gzipped. */
export async function* readBinlogFile(path: string): AsyncGenerator<Block> {
  const binlog = { files: async () => [path], open: () => FileEvents.open(path) };
  const raw = await binlog.open();
  const events = new EventReader(raw);
  const start = { file: path, offset: FIRST_EVENT_OFFSET, fileCreated: 0, gtids: undefined, vacated: [] };
  const decoder = new BinlogDecoder(
    events,
    binlog,
    everyTable(path),
    new Tracker({ ...start, server: Buffer.alloc(SERVER_BYTES) }),
  );
  try {
    do yield* decoder.decode();
    while (await events.fill());
    decoder.builder.flush();
    yield* decoder.builder.ready;
    if (raw.cutShort || decoder.inTransaction || events.offset === FIRST_EVENT_OFFSET) {
      throw damaged(events, raw.failure ?? `it ends inside ${decoder.inTransaction ? 'a transaction' : 'an event'}`);
    }
  } finally {
    await raw.close();
  }
}

function everyTable(path: string): Tables {
  const tables = new Map<string, FollowedTable>();
  const find = (name: TableName) => {
    const key = qualifiedName(name);
    if (!tables.has(key)) tables.set(key, { ...name, handle: tables.size });
    return tables.get(key)!;
  };
  return {
    find,
    writerFor: async ({ table, layout, flavor }) =>
      Object.assign(writerFromLayout(table, parseLayout(layout, flavor), 'both'), { lenient: true }),
    async apply(effect) {
      if (effect.kind === 'write' || effect.kind === 'write-anywhere') {
        throw new TailraceError(
          'unsupported',
          `${path} has a change that was logged as SQL text, not as rows.`,
          'Read it with mysqlbinlog. Servers log rows under binlog_format = ROW.',
        );
      }
      if (effect.kind !== 'truncate') return undefined;
      const table = find(effect.table);
      return { table, shape: table.announced ?? buildShape(table, [], [], 'both').shape };
    },
  };
}

const MAGIC = 'fe62696e';
const ENCRYPTED_MAGIC = 'fd62696e';
const GZIP_MAGIC = '1f8b';

class FileEvents implements RawEvents {
  start = 0;
  end = 0;
  /** Why gzip gave up. */
  failure: string | undefined;
  readonly #buffer = new ByteWriter(1 << 16);
  readonly #chunks: AsyncIterator<Buffer>;

  private constructor(
    readonly path: string,
    readonly stream: Readable,
  ) {
    this.#chunks = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
  }

  static async open(path: string): Promise<FileEvents> {
    const gzipped = (await readStart(path)).startsWith(GZIP_MAGIC);
    const file = createReadStream(path, { highWaterMark: 1 << 18 });
    const events = new FileEvents(path, gzipped ? pipeline(file, createGunzip(), () => {}) : file);
    while (events.#buffer.length < FIRST_EVENT_OFFSET && (await events.fill()));
    const magic = events.bytes.toString('hex', 0, Math.min(events.#buffer.length, FIRST_EVENT_OFFSET));
    events.end = FIRST_EVENT_OFFSET;
    if (magic === MAGIC) return events;
    await events.close();
    if (magic === ENCRYPTED_MAGIC) throw encryptedFile(path);
    throw new TailraceError(
      'damaged-log',
      `${path} does not start as a MySQL or MariaDB binlog does.`,
      "Name one of the server's numbered files, such as binlog.000001, and copy it in binary mode.",
    );
  }

  get bytes(): Buffer {
    return this.#buffer.bytes;
  }

  get cutShort(): boolean {
    return this.end < this.#buffer.length || this.failure !== undefined;
  }

  next(): boolean {
    const available = this.#buffer.length - this.end;
    if (available < EVENT_HEADER_BYTES) return false;
    const length = readUint32LE(this.bytes, this.end + HeaderField.Length);
    if (length < EVENT_HEADER_BYTES || length > MAX_EVENT_BYTES) throw new Malformed('an event has no valid length');
    if (length > available) return false;
    this.start = this.end;
    this.end += length;
    return true;
  }

  async fill(): Promise<boolean> {
    const chunk = await this.#chunks.next().catch((error: unknown) => {
      if (!codeOf(error)?.startsWith('Z_')) throw error;
      this.failure = `it does not unzip (${messageOf(error)})`;
    });
    if (!chunk || chunk.done) return false;
    this.#buffer.discard(this.end);
    this.#buffer.copy(chunk.value);
    this.end = 0;
    return true;
  }

  async close(): Promise<void> {
    this.stream.destroy();
  }
}

async function readStart(path: string): Promise<string> {
  try {
    const file = await open(path);
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
    return buffer.toString('hex');
  } catch (error) {
    throw new TailraceError('bad-config', `Cannot read ${path}: ${messageOf(error)}`, 'Name a binlog file on disk.');
  }
}
