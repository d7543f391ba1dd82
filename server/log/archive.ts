import type { Readable } from 'node:stream';
import type * as S3 from '@aws-sdk/client-s3';
import { messageOf, TailraceError } from '@/server/errors';
import type { ArchiveConfig } from '@/server/schemas/log-settings';
import { fileName } from './files';
import { missingFile } from './format';

const PART_BYTES = 8 << 20;
const MOST_PARTS = 10_000;

type Sdk = typeof S3;

/** Next bundles this module more than once, which costs only a few idle clients. */
const clients = new Map<string, S3.S3Client>();

/** One log's objects in an S3-compatible store, named as the files in its folder are. */
export class Archive {
  readonly #config: ArchiveConfig;
  readonly #bucket: string;
  readonly #prefix: string;

  constructor(config: ArchiveConfig, captureId: string) {
    const [bucket, ...folders] = config.url.slice('s3://'.length).split('/').filter(Boolean);
    this.#config = config;
    this.#bucket = bucket!;
    this.#prefix = [...folders, captureId, ''].join('/');
  }

  urlOf(name = ''): string {
    return `s3://${this.#bucket}/${this.#prefix}${name}`;
  }

  /** The object appears whole or not at all. */
  async put(name: string, body: Buffer | Readable, bytes: number): Promise<void> {
    const { Upload } = await import('@aws-sdk/lib-storage');
    const partSize = Math.max(PART_BYTES, Math.ceil(bytes / MOST_PARTS));
    await this.#call((client) =>
      new Upload({ client, params: { ...this.#object(name), Body: body }, partSize, queueSize: 1 }).done(),
    );
  }

  /** Undefined if there is no such object. */
  sizeOf(name: string): Promise<number | undefined> {
    return this.#call((client, sdk) =>
      client.send(new sdk.HeadObjectCommand(this.#object(name))).then((head) => head.ContentLength, unlessAbsent),
    );
  }

  /** Undefined if there is no such object. */
  get(name: string, range?: string): Promise<Buffer | undefined> {
    return this.#call(async (client, sdk) => {
      const command = new sdk.GetObjectCommand({ ...this.#object(name), Range: range });
      const bytes = await (await client.send(command).catch(unlessAbsent))?.Body?.transformToByteArray();
      return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    });
  }

  async readLog(number: number, position: number, length: number): Promise<Buffer> {
    const name = fileName(number, 'log');
    const bytes = await this.get(name, `bytes=${position}-${position + length - 1}`).catch((error: Error) => {
      if (statusOf(error.cause) === 416) return Buffer.alloc(0);
      throw error;
    });
    if (!bytes) throw missingFile(this.urlOf(name));
    return bytes;
  }

  async remove(name: string): Promise<void> {
    await this.#call((client, sdk) => client.send(new sdk.DeleteObjectCommand(this.#object(name))));
  }

  names(): Promise<string[]> {
    return this.#call(async (client, sdk) => {
      const names: string[] = [];
      for await (const page of sdk.paginateListObjectsV2({ client }, { Bucket: this.#bucket, Prefix: this.#prefix }))
        names.push(...(page.Contents ?? []).map(({ Key }) => Key!.slice(this.#prefix.length)));
      return names;
    });
  }

  #object(name: string) {
    return { Bucket: this.#bucket, Key: this.#prefix + name };
  }

  /** The SDK is loaded late, so that only a process that uses an archive pays for it. */
  async #call<Result>(work: (client: S3.S3Client, sdk: Sdk) => Promise<Result>): Promise<Result> {
    const sdk = await import('@aws-sdk/client-s3');
    const key = JSON.stringify(this.#config);
    const client = clients.get(key) ?? clients.set(key, newClient(sdk, this.#config)).get(key)!;
    return work(client, sdk).catch((error) => Promise.reject(this.#explain(error)));
  }

  #explain(error: unknown): TailraceError {
    const status = statusOf(error) ?? 0;
    const name = error instanceof Error ? error.name : '';
    const at = this.#config.endpoint ? ` at ${this.#config.endpoint}` : '';
    // An answer to HEAD has no body to say why.
    const reason =
      name === 'Unknown' || name === String(status) ? `it answered with status ${status}` : messageOf(error);
    const message = `Cannot use the archive ${this.#config.url}${at}: ${reason.replace(/\.?\s*$/, '.')}`;
    const fail = (code: TailraceError['code'], fix: string) => new TailraceError(code, message, fix, { cause: error });
    if (status === 401 || status === 403 || name === 'CredentialsProviderError')
      return fail('login-refused', 'Check its credentials, and that they may list, get, put and delete objects there.');
    if (name === 'NoSuchBucket') return fail('prerequisite', `Create the bucket ${this.#bucket}.`);
    if (status >= 300 && status < 500) return fail('prerequisite', 'Check its `url`, `endpoint` and `region`.');
    return fail('connection-failed', 'Check that the store runs, and its `endpoint`.');
  }
}

function newClient(sdk: Sdk, { endpoint, region, accessKeyId, secretAccessKey }: ArchiveConfig): S3.S3Client {
  // Its notice of the Node releases that its later versions need is of no use to our users.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  return new sdk.S3Client({
    endpoint,
    region,
    forcePathStyle: endpoint !== undefined,
    // Only with `hostCredentials` is this undefined, and only then does the SDK look for any.
    credentials: accessKeyId === undefined ? undefined : { accessKeyId, secretAccessKey: secretAccessKey! },
    // The mode `auto`, which the environment could choose, asks the cloud's metadata address where it is.
    defaultsMode: 'standard',
    ignoreConfiguredEndpointUrls: true,
    // Many compatible stores refuse the newer checksums. Each request's signature covers its body.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 30_000 },
  });
}

function statusOf(error: unknown): number | undefined {
  return (error as Partial<S3.S3ServiceException> | undefined)?.$metadata?.httpStatusCode;
}

function unlessAbsent(error: Error): undefined {
  if (error.name === 'NotFound' || error.name === 'NoSuchKey') return undefined;
  throw error;
}
