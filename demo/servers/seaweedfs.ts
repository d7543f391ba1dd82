import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { Child } from './child';
import { freePort, loopback } from './free-port';
import { getProgram } from './programs';
import { createScratch } from './scratch';

const PARTS = ['master', 'volume', 'filer', 's3'];

export interface S3Server {
  /** A group's `archive` keys, for the bucket `logs`. */
  archive: { url: string; endpoint: string; accessKeyId: string; secretAccessKey: string };
  stop(): Promise<void>;
}

/** SeaweedFS as an S3-compatible store with one user and one bucket. In its first 15 s it holds larger uploads back. */
export async function startSeaweedfs(): Promise<S3Server> {
  const weed = await getProgram('seaweedfs');
  const scratch = await createScratch('seaweedfs');
  const credentials = { accessKeyId: 'archiver', secretAccessKey: randomBytes(18).toString('hex') };
  const login = { accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey };
  const identities = [{ name: 'archiver', credentials: [login], actions: ['Admin', 'Read', 'Write', 'List'] }];
  const ports = new Map<string, number>();
  for (const part of PARTS) for (const port of ['port', 'port.grpc']) ports.set(`${part}.${port}`, await freePort());
  const flags = {
    ...Object.fromEntries(ports),
    dir: scratch.path,
    ip: loopback,
    'ip.bind': loopback,
    s3: true,
    's3.config': await scratch.write('s3.json', JSON.stringify({ identities })),
    's3.port.iceberg': 0,
    'master.telemetry': false,
    'master.peers': 'none',
    'filer.localSocket': join(scratch.path, 'filer.sock'),
    's3.localSocket': join(scratch.path, 's3.sock'),
    'master.volumeSizeLimitMB': 256,
    'volume.max': 32,
    'volume.minFreeSpace': 0,
  };
  const args = Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`);
  const child = new Child(weed, ['server', ...args], { cwd: scratch.path, env: { HOME: scratch.path } });
  const endpoint = `http://${loopback}:${ports.get('s3.port')}`;
  // With the region, the keys and the mode given, the client asks no cloud's metadata address for them.
  const settings = { region: 'us-east-1', defaultsMode: 'standard', forcePathStyle: true, maxAttempts: 1 } as const;
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const client = new S3Client({ endpoint, credentials: { ...credentials }, ...settings });
  const stop = async () => {
    client.destroy();
    await child.stop();
    await scratch.remove();
    // No flag moves these.
    for (const part of PARTS)
      await rm(`/tmp/seaweedfs-${part}-grpc-${ports.get(`${part}.port.grpc`)}.sock`, { force: true });
  };
  const succeeds = (call: Promise<unknown>) => call.then(Boolean, () => false);
  try {
    await child.waitUntil(() => succeeds(client.send(new CreateBucketCommand({ Bucket: 'logs' }))));
    await child.waitUntil(() =>
      succeeds(client.send(new PutObjectCommand({ Bucket: 'logs', Key: 'ready', Body: '1' }))),
    );
  } catch (error) {
    await stop();
    throw error;
  }
  return { archive: { url: 's3://logs/tailrace', endpoint, ...credentials }, stop };
}
