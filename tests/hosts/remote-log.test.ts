import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createServer } from 'node:https';
import { type AddressInfo, connect, createServer as createTcpServer, type Server } from 'node:net';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createAuthority } from '@/demo/servers/certificates';
import { DistantBytes } from '@/server/log/bytes';
import type { LogFolder } from '@/server/log/folder';
import { LogReader } from '@/server/log/reader';
import { logHandlers, RemoteLog } from '@/server/log/remote';
import { seekUow } from '@/server/log/seek';
import { type Greeting, PROTOCOL } from '@/server/peers/protocol';
import { createPeerServer } from '@/server/peers/server';
import { newFolder, numbersOf, openWriter, orders, range, readLog } from '@/tests/log/log';
import { checkpointAt, insert } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';

const KEY = randomBytes(32).toString('hex');
const greeting = (name: string): Greeting => ({ name, version: '1.0.0', protocol: PROTOCOL, logStore: 'disk' });

async function listen(server: Server, name = 'alpha') {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { name, address: `127.0.0.1:${(server.address() as AddressInfo).port}`, server };
}

async function serve(folder: LogFolder, name = 'alpha') {
  const folderOf = vi.fn(() => folder);
  const server = createPeerServer({ key: KEY, self: () => greeting(name), handlers: logHandlers(folderOf) });
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { ...(await listen(server, name)), folderOf, stop };
}

function remote(folder: LogFolder, hosts: { name: string; address: string }[], caller = {}, key = KEY) {
  return new RemoteLog(folder, { hosts, key, greeting: { ...greeting('beta'), ...caller } });
}

test('a log reads the same from another host, with a frame larger than a call may carry', async () => {
  const folder = await newFolder();
  const { writeUows, write, stream } = await openWriter(folder, { records: 3 }, { compression: 'lz4' });
  await writeUows(7);
  await write(stream.uow(insert(orders, { id: 8, note: randomBytes(5 << 20).toString('hex') })).take());
  await writeUows(3);
  const log = remote(folder, [await serve(folder)]);
  for (const after of [undefined, 0, 4, 9, 11])
    expect(JSON.stringify(await readLog(log, after), text) === JSON.stringify(await readLog(folder, after), text)).toBe(
      true,
    );
  expect(numbersOf(await readLog(log))).toEqual(range(1, 11));
  expect(numbersOf(await readLog(log, undefined, 'closed'))).toEqual(range(1, 9));
  expect(await seekUow(log, '5')).toEqual(checkpointAt(4));

  await rm(folder.pathOf(2));
  await expect(readLog(log)).rejects.toMatchObject({ code: 'gap', message: expect.stringContaining('alpha:shop/') });
});

const text = (_key: string, value: unknown) => (typeof value === 'bigint' ? String(value) : value);

test('a follower waits for the first file, and goes on from a second host when the first one ends', async () => {
  const folder = await newFolder();
  const { writeUows } = await openWriter(folder, { records: 2 });
  const hosts = [await serve(folder), await serve(folder, 'gamma')];
  const stop = new AbortController();
  let reached: string | undefined;
  const following = (async () => {
    for await (const { end } of new LogReader(remote(folder, hosts), { signal: stop.signal }))
      reached = end?.position ?? reached;
  })();
  await writeUows(3);
  await expect.poll(() => reached).toBe(checkpointAt(3).position);
  hosts[0]!.stop();
  await writeUows(2);
  await expect.poll(() => reached).toBe(checkpointAt(5).position);
  stop.abort();
  await following;

  hosts[1]!.stop();
  await expect(remote(folder, hosts).oldest()).rejects.toMatchObject({
    code: 'connection-failed',
    message: expect.stringContaining('Cannot reach the host gamma'),
  });
});

test('no row crosses the network in clear', async () => {
  const folder = await newFolder();
  const { write, stream } = await openWriter(folder);
  await write(stream.uow(insert(orders, { id: 1, note: 'a private note' })).take());
  const { address } = await serve(folder);
  const seen: Buffer[] = [];
  const relay = createTcpServer((near) => {
    const far = connect(Number(address.split(':')[1]), '127.0.0.1').on('data', (bytes) => seen.push(bytes));
    near
      .on('error', () => undefined)
      .pipe(far.on('error', () => undefined))
      .pipe(near);
  });
  expect(numbersOf(await readLog(remote(folder, [await listen(relay)])))).toEqual([1]);
  expect(readFileSync(folder.pathOf(1)).includes('a private note')).toBe(true);
  expect(Buffer.concat(seen).includes('a private note')).toBe(false);
});

test('another key, another protocol and another log folder are each refused by name', async () => {
  const folder = await newFolder();
  const host = await serve(folder);
  await expect(remote(folder, [host], {}, randomBytes(32).toString('hex')).oldest()).rejects.toMatchObject({
    message: `The host alpha at ${host.address} does not share this host's secret key.`,
  });
  await expect(remote(folder, [host], { version: '9.0.0', protocol: 9 }).oldest()).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringMatching(/alpha runs Tailrace 1\.0\.0 .* beta runs Tailrace 9\.0\.0/),
  });
  await expect(remote(folder, [host], { logStore: 'other' }).oldest()).rejects.toThrow('alpha does not have the log');
  expect(host.folderOf).not.toHaveBeenCalled();
  expect(await remote(folder, [host], { version: '1.0.1' }).newest('open')).toBe(0);
});

describe.skipIf(missing('openssl'))('an address that some other HTTPS server has taken', () => {
  test('is sent nothing', async () => {
    const authority = await createAuthority();
    onTestFinished(() => authority.remove());
    const { certFile, keyFile } = await authority.issueServerCertificate('localhost');
    const onRequest = vi.fn();
    const other = await listen(createServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) }, onRequest));
    await expect(remote(await newFolder(), [other]).oldest()).rejects.toThrow('does not share');
    expect(onRequest).not.toHaveBeenCalled();
  });
});

test('reading ahead gives the bytes that were asked for, in any order and past the end', async () => {
  const file = randomBytes(5 << 20);
  const place = fc.nat(6 << 20);
  const reads = fc.array(
    fc.record({
      step: fc.oneof(fc.constant(0), fc.integer({ min: -9999, max: 9999 })),
      length: fc.nat(3 << 20),
      limit: place,
    }),
  );
  const property = fc.asyncProperty(reads, async (list) => {
    const bytes = new DistantBytes(async (position, length) => file.subarray(position, position + length));
    let position = 0;
    for (const { step, length, limit } of list) {
      position = Math.max(0, position + step);
      const got = await bytes.read(position, length, limit);
      expect(got.equals(file.subarray(position, position + length))).toBe(true);
      position += got.length;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
