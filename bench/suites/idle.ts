import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Suite } from '@/bench/suite';
import { childrenOf, Installation, readProc } from '@/demo/installation';
import { freePort } from '@/demo/servers/free-port';
import { startPostgres } from '@/demo/servers/postgres';

/** Until the engine has stopped compiling and collecting what the start left behind. */
const SETTLING_SECONDS = 40;
const MEASURED_SECONDS = 60;

/** Over all its threads. The clock ticks of `stat` are too coarse for this. */
function cpuMs(pid: number): number {
  const times = readdirSync(`/proc/${pid}/task`).map((task) => parseInt(readProc(pid, `task/${task}/schedstat`)) || 0);
  return times.reduce((sum, nanoseconds) => sum + nanoseconds / 1e6, 0);
}

const nameOf = (pid: number) =>
  /logger|extraction|console-server|next-server/.exec(readProc(pid, 'cmdline'))?.[0] ?? 'Listener';

/** A Listener, its console, a Logger and an extraction with nothing to do, on each kind of metadata database. */
const idle: Suite = async (bench) => {
  const server = await startPostgres();
  bench.onEnd(() => server.stop());
  // On the source's server, its writes would keep the Loggers recording progress.
  const store = await startPostgres();
  bench.onEnd(() => store.stop());
  const listeners = new Map<string, number>();
  for (const kind of ['sqlite', 'postgresql'].filter((part) => bench.wants(part))) {
    const [source, target] = [`${kind}_source`, `${kind}_target`];
    for (const name of [source, target]) await server.query('postgres', `CREATE DATABASE ${name}`);
    await server.query(source, 'CREATE TABLE orders (id integer PRIMARY KEY)');
    const tailrace = await Installation.create(kind === 'sqlite' ? {} : { TAILRACE_DATABASE_URL: store.url() });
    bench.onEnd(() => tailrace.remove());
    await tailrace.apply({
      connections: { source: { url: server.url(source) }, target: { url: server.url(target) } },
      groups: { shop: { connection: 'source', tables: ['public.*'] } },
      extractions: { copy: { group: 'shop', target: 'target' } },
    });
    listeners.set(kind, tailrace.spawn(['start', '--port', String(await freePort())]).pid);
    await server.query(source, 'INSERT INTO orders VALUES (1)');
    await tailrace.wait('copy');
  }

  await sleep(bench.sized(SETTLING_SECONDS) * 1000);
  const processes = [...listeners].flatMap(([kind, root]) =>
    [root, ...childrenOf(root)].map((pid) => ({ kind, pid, beforeMs: cpuMs(pid) })),
  );
  const seconds = bench.sized(MEASURED_SECONDS);
  await sleep(seconds * 1000);
  const shares = processes.map(({ kind, pid, beforeMs }) => ({
    kind,
    pid,
    percent: (cpuMs(pid) - beforeMs) / seconds / 10,
  }));
  for (const kind of listeners.keys()) {
    const own = shares.filter((share) => share.kind === kind);
    bench.report({
      name: `Idle CPU with ${kind} metadata`,
      value: own.reduce((sum, { percent }) => sum + percent, 0),
      unit: '% of a core',
      target: { atMost: 1 },
      detail: `${own.map(({ pid, percent }) => `${nameOf(pid)} ${percent.toFixed(2)}%`).join(', ')}, over ${seconds} s`,
    });
  }
};

export default idle;
