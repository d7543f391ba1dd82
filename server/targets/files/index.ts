import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Block } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import type { TableShape } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { type Check, check } from '@/server/checks';
import { codeOf, TailraceError, toProblem } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import type { FileOptions } from '@/server/schemas/file-options';
import type {
  ApplicationState,
  Destination,
  LoadedTable,
  Loader,
  Pace,
  Target,
  TargetSpec,
} from '@/server/targets/target';
import { fileFormat } from './file-format';
import { FileSet } from './file-set';
import { applicationFolder, checkWritable, dataPath, MANIFESTS, numberOf, tableFolder } from './location';
import { type FileEntry, type ManifestLink, writeManifest } from './manifest';
import { ignoreMissing, Outbox, STATE_FOLDER } from './outbox';

const FILE_SECONDS = { batch: 300, continuous: 10, 'real-time': 10 };
/** Every commit stores the files that no manifest lists yet, so a long batch run lists them as it goes. */
const MOST_UNLISTED_FILES = 1000;

/** What each commit stores. The numbers outlive an application, so that no name is used twice. */
interface FolderRecord {
  owner?: { applicationId: string; state: ApplicationState };
  lastFile: number;
  lastManifest: number;
  previous?: ManifestLink;
  unlisted: FileEntry[];
}

/** Delivers to a folder: files per table that appear whole and once, and a chain of manifests that list them. */
export class FileTarget implements Target {
  readonly pace: Pace;
  readonly #spec: TargetSpec;
  readonly #options: FileOptions;
  readonly #folder: string;
  #outbox!: Outbox<FolderRecord>;
  #files!: FileSet;
  #record!: FolderRecord;
  /** All I/O, in order. Once it has failed, nothing more runs. */
  #work: Promise<unknown> = Promise.resolve();
  #wroteManifest = false;
  #closed = false;

  constructor(spec: TargetSpec, options: FileOptions) {
    const waitMs = 1000 * (options.fileSeconds ?? FILE_SECONDS[spec.mode]);
    this.pace = { idleMs: waitMs, busyMs: waitMs };
    this.#spec = spec;
    this.#options = options;
    this.#folder = applicationFolder(spec.url, spec.application);
  }

  async check(): Promise<Check[]> {
    const writable = await checkWritable(this.#folder);
    if (writable.result === 'failed') return [writable];
    const fault = await this.#run(() => this.#ownershipFault());
    return [
      writable,
      check(
        'folder-owner',
        `No other application delivers to ${this.#folder}.`,
        fault && { message: fault.message, fix: fault.fix! },
      ),
    ];
  }

  preview(shape: TableShape): Promise<{ title: string; text: string }[]> {
    const title = `Writes files such as ${join(this.#folder, dataPath(shape, 1, this.#options.format))}`;
    return Promise.resolve([{ title, text: fileFormat(shape, this.#options).describe() }]);
  }

  open(): Promise<ApplicationState | undefined> {
    return this.#run(async () => {
      const fault = await this.#ownershipFault();
      if (fault) throw fault;
      const { outbox, content } = await Outbox.take<FolderRecord>(this.#folder);
      this.#outbox = outbox;
      this.#record = content ?? (await this.#firstRecord());
      this.#files = new FileSet(this.#options, this.#record.lastFile, (path, bytes) => {
        void this.#run(() => outbox.append(path, bytes));
      });
      return content?.owner?.applicationId === this.#spec.applicationId ? content.owner.state : undefined;
    });
  }

  /** Never missing: consumers remove what they have read. */
  locate(tables: TableShape[]): Promise<Destination[]> {
    return Promise.resolve(tables.map((table) => ({ name: tableFolder(table), missing: false })));
  }

  async startLoad(tables: LoadedTable[], state: ApplicationState, snapshot: Checkpoint): Promise<void> {
    await this.commit(state);
    failpoint('load-marked');
    const replaced = tables.filter(({ replace }) => replace).map(({ shape }) => shape);
    this.#files.startLoad(replaced, snapshot);
  }

  openLoader(): Promise<Loader> {
    return Promise.resolve({
      copy: async (_shape, blocks) => {
        const cursor = new BlockCursor();
        for await (const block of blocks) await this.#write(block, cursor);
      },
      close: () => Promise.resolve(),
    });
  }

  prepare(): Promise<void> {
    return Promise.resolve();
  }

  write(block: Block): Promise<void> {
    return this.#write(block);
  }

  commit(state: ApplicationState): Promise<void> {
    return this.#commit(state, (unlisted) => unlisted >= (this.#spec.mode === 'batch' ? MOST_UNLISTED_FILES : 1));
  }

  finish(state: ApplicationState): Promise<void> {
    return this.#commit(state, (unlisted) => unlisted > 0 || !this.#wroteManifest);
  }

  forget(): Promise<void> {
    return this.#run(async () => {
      const stored = await Outbox.peek<FolderRecord>(this.#folder);
      if (stored?.owner?.applicationId !== this.#spec.applicationId) return;
      const { outbox, content } = await Outbox.take<FolderRecord>(this.#folder);
      await outbox.commit({ ...content!, owner: undefined });
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#work.catch(() => undefined);
  }

  /** Encodes this block while the one before it is being written. */
  async #write(block: Block, loadCursor?: BlockCursor): Promise<void> {
    const earlier = this.#work;
    try {
      this.#files.write(block, loadCursor);
    } catch (error) {
      await this.#run(() => Promise.reject(error as Error));
    }
    await earlier;
  }

  #commit(state: ApplicationState, manifestDue: (unlistedFiles: number) => boolean): Promise<void> {
    const files = this.#files.closeAll();
    const owner = { applicationId: this.#spec.applicationId, state };
    const lastFile = this.#files.lastNumber;
    return this.#run(async () => {
      let record = { ...this.#record, owner, lastFile, unlisted: [...this.#record.unlisted, ...files] };
      const manifests: string[] = [];
      if (manifestDue(record.unlisted.length)) {
        const { bytes, link } = writeManifest(
          this.#spec,
          record.lastManifest + 1,
          record.previous,
          record.unlisted,
          state,
        );
        await this.#outbox.append(link.path, bytes);
        manifests.push(link.path);
        record = { ...record, lastManifest: link.number, previous: link, unlisted: [] };
        this.#wroteManifest = true;
      }
      this.#record = record;
      await this.#outbox.commit(
        record,
        files.map(({ path }) => path),
        manifests,
      );
    });
  }

  async #ownershipFault(): Promise<TailraceError | undefined> {
    const { applicationId, overwrite, delivered } = this.#spec;
    const stored = await Outbox.peek<FolderRecord>(this.#folder);
    if (overwrite || stored?.owner?.applicationId === applicationId) return undefined;
    if (stored?.owner) {
      return new TailraceError(
        'target-not-empty',
        `Another application of the same name delivers to ${this.#folder}.`,
        'Choose another name or folder, or set `overwrite: true` to take this one over.',
      );
    }
    if (!delivered && (stored || (await this.#existingPaths()).length === 0)) return undefined;
    return new TailraceError(
      'gap',
      `The restart tokens in ${this.#folder}/${STATE_FOLDER} are gone, so what was delivered is not known.`,
      'Bring that folder back, or set `overwrite: true` for one run to deliver everything again.',
    );
  }

  /** Goes on from the numbers of any files that are there. */
  async #firstRecord(): Promise<FolderRecord> {
    const paths = await this.#existingPaths();
    const highest = (manifests: boolean) =>
      paths.reduce((most, path) => Math.max(most, path.startsWith(MANIFESTS) === manifests ? numberOf(path) : 0), 0);
    return { lastFile: highest(false), lastManifest: highest(true), unlisted: [] };
  }

  async #existingPaths(): Promise<string[]> {
    const paths = (await readdir(this.#folder, { recursive: true }).catch(ignoreMissing)) ?? [];
    return paths.filter((path) => !path.startsWith('.') && numberOf(path) > 0);
  }

  #run<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = this.#work.then(() => {
      if (this.#closed) throw new TailraceError('connection-failed', 'The target was closed.');
      return step().catch((error) => Promise.reject(this.#explain(error)));
    });
    (this.#work = result).catch(() => undefined);
    return result;
  }

  #explain(error: unknown): TailraceError {
    if (error instanceof TailraceError) return error;
    if (this.#outbox?.lost) {
      return new TailraceError(
        'fenced',
        `Another writer has taken over ${this.#folder}, or ${STATE_FOLDER} in it was removed.`,
        `Run each extraction in one place, and have consumers leave ${STATE_FOLDER} alone.`,
      );
    }
    const { code, message, fix } = toProblem(error);
    if (!/^(EACCES|EPERM|EROFS|ENOTDIR|EXDEV)$/.test(codeOf(error) ?? '')) return new TailraceError(code, message, fix);
    const advice = 'Let the user that runs Tailrace write to all of that folder, and keep it on one file system.';
    return new TailraceError('prerequisite', `Cannot write to ${this.#folder}: ${message}`, advice);
  }
}
