import { childrenOf, type Installation, readProc } from '@/demo/installation';

const SAMPLE_MS = 50;
const TICKS_PER_SECOND = 100;

export interface Usage {
  seconds: number;
  /** Of the process and all below it. */
  cpuSeconds: number;
  /** Of the processes below it alone: for Tailrace, the workers without their supervisor. */
  childCpuSeconds: number;
  /** The highest resident size that any one of them reached. */
  peakMegabytes: number;
  childPeakMegabytes: number;
}

/** Samples a process and those below it from /proc. The returned function ends that and gives their usage. */
export function watchUsage(root: number): () => Usage {
  const startedMs = performance.now();
  const seen = new Map<number, { cpuSeconds: number; megabytes: number }>();
  const sample = (pid: number) => {
    const [user, system] = readProc(pid, 'stat').split(') ')[1]?.split(' ').slice(11, 13) ?? [];
    const kilobytes = /VmHWM:\s*(\d+)/.exec(readProc(pid, 'status'))?.[1];
    if (user && kilobytes)
      seen.set(pid, {
        cpuSeconds: (Number(user) + Number(system)) / TICKS_PER_SECOND,
        megabytes: (Number(kilobytes) * 1024) / 1e6,
      });
    childrenOf(pid).forEach(sample);
  };
  const timer = setInterval(() => sample(root), SAMPLE_MS).unref();
  return () => {
    clearInterval(timer);
    sample(root);
    const all = [...seen.values()];
    const children = all.filter((usage) => usage !== seen.get(root));
    const cpu = (usages: typeof all) => usages.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0);
    const peak = (usages: typeof all) => Math.max(0, ...usages.map(({ megabytes }) => megabytes));
    return {
      seconds: (performance.now() - startedMs) / 1000,
      cpuSeconds: cpu(all),
      childCpuSeconds: cpu(children),
      peakMegabytes: peak(all),
      childPeakMegabytes: peak(children),
    };
  };
}

/** Runs a command of ours that must succeed. Its time includes starting and stopping. */
export async function measureTailrace(installation: Installation, ...args: string[]): Promise<Usage> {
  const invocation = installation.spawn(args);
  const usage = watchUsage(invocation.pid);
  const { code, stderr } = await invocation.ended;
  if (code !== 0) throw new Error(`tailrace ${args.join(' ')} exited with ${code}.\n${stderr}`);
  return usage();
}

export async function timeSeconds(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await work();
  return (performance.now() - startedMs) / 1000;
}
