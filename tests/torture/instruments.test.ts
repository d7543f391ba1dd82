import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join, relative } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loopback } from '@/demo/servers/free-port';
import { createScratch } from '@/demo/servers/scratch';
import { root } from '@/scripts/paths';
import { Disk, inside } from '@/torture/disk';
import { LOAD_STEPS, STEPS } from '@/torture/faults/steps';
import { Proxy } from '@/torture/proxy';
import type { Random } from '@/torture/random';
import { judge } from '@/torture/soak';

test('every failpoint that the run arms is in the product', () => {
  const files = readdirSync(join(root, 'server'), { recursive: true, encoding: 'utf8' });
  const calls = files
    .filter((file) => file.endsWith('.ts') && !file.includes('generated'))
    .flatMap((file) => readFileSync(join(root, 'server', file), 'utf8').match(/failpoint\(.*/g) ?? []);
  for (const step of [...Object.values(STEPS).flat(), ...LOAD_STEPS]) expect(calls.join()).toContain(`'${step}'`);
});

test('a power loss keeps what was fsynced, and nothing else', async () => {
  const scratch = await createScratch('disk');
  onTestFinished(() => scratch.remove());
  const [disk, folder] = [new Disk(join(scratch.path, 'records')), join(scratch.path, 'data')];
  mkdirSync(join(folder, 'out'), { recursive: true });
  const script = `
    import fs from 'node:fs/promises';
    const sync = async (path) => (await fs.open(path)).sync();
    for (const name of ['log', 'state', 'deleted', 'moved', 'published']) await fs.writeFile(name, name).then(() => sync(name));
    await fs.writeFile('name-only', 'data');
    await sync('.');
    await fs.rename('published', 'out/published');
    await sync('out');
    await fs.appendFile('log', ' tail');
    await fs.writeFile('next', 'newer').then(() => sync('next'));
    await fs.rename('next', 'state');
    await fs.rename('moved', 'out/moved');
    await fs.rm('deleted');`;
  const args = ['--import', join(root, 'torture/preload/fsyncs.js'), '--input-type=module', '--eval', script];
  execFileSync(process.execPath, args, { cwd: folder, env: { FSYNC_RECORDS: disk.records }, stdio: 'pipe' });

  const worst = { oneIn: () => false, pick: (items) => items[0] } as unknown as Random;
  disk.losePower(folder, worst);
  const left = inside(folder, (stats) => stats.isFile()).map((path) => [
    relative(folder, path),
    readFileSync(path, 'utf8'),
  ]);
  expect(Object.fromEntries(left)).toEqual({
    log: 'log',
    state: 'state',
    deleted: 'deleted',
    moved: 'moved',
    'name-only': '',
    'out/published': 'published',
  });
  expect(disk.losePower(folder, worst)).toEqual([]);
});

describe('the proxy', () => {
  async function echoThroughProxy() {
    const seen = { server: '', client: '' };
    const server = createServer((socket) =>
      socket.on('error', () => {}).on('data', (bytes) => ((seen.server += bytes), socket.write(bytes))),
    );
    await once(server.listen(0, loopback), 'listening');
    const proxy = await Proxy.start((server.address() as AddressInfo).port);
    onTestFinished(() => void (proxy.close(), server.close()));
    const client = connect(proxy.port, loopback).on('data', (bytes) => (seen.client += bytes));
    const send = async (...held: Parameters<Proxy['hold']>) => {
      proxy.hold(...held);
      client.write('commit');
      await expect.poll(() => proxy.holding).toBe(true);
    };
    return { proxy, seen, client, send, reset: once(client, 'error') };
  }

  test('holds data up, and can lose a reply', async () => {
    const { proxy, seen, send, reset } = await echoThroughProxy();
    await send('requests', 'replies');
    expect(seen.server).toBe('');
    proxy.release();
    await expect.poll(() => seen.client).toBe('commit');
    await send('replies');
    expect(proxy.cut()).toBe(1);
    await reset;
    expect(seen).toEqual({ server: 'commitcommit', client: 'commit' });
  });

  test('can deliver a request after its client was cut off', async () => {
    const { proxy, seen, client, reset } = await echoThroughProxy();
    proxy.holdAt(/commit/, 'requests');
    client.write('begin');
    await expect.poll(() => seen.client).toBe('begin');
    client.write('commit');
    await expect.poll(() => proxy.holding).toBe(true);
    const deliver = proxy.cutClients();
    await reset;
    expect(seen.server).toBe('begin');
    deliver();
    await expect.poll(() => seen.server).toBe('begincommit');
  });
});

test('a soak forgives warming up and the garbage collector, but no leak and no restart', () => {
  const isFlat = (change: (at: number) => object) =>
    judge(
      Array.from({ length: 360 }, (_, at) => ({
        process: 'a',
        pid: 1,
        megabytes: 50,
        handles: 30,
        cpuSeconds: 0,
        ...change(at),
      })),
    ).flat;
  expect(isFlat((at) => ({ megabytes: Math.min(at, 80) + (at % 7) * 5, handles: 30 + (at % 3) }))).toBe(true);
  expect(isFlat((at) => ({ megabytes: 50 + at / 20 }))).toBe(false);
  expect(isFlat((at) => ({ handles: 30 + Math.floor(at / 30) }))).toBe(false);
  expect(isFlat((at) => ({ pid: at < 200 ? 1 : 2 }))).toBe(false);
});
