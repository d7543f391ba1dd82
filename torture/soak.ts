import { readdirSync } from 'node:fs';
import { readProc } from '@/demo/installation';
import { type Listener, statOf } from './host';

export interface Sample {
  process: string;
  pid: number;
  /** Resident memory that no file backs, since the system may drop and reread the rest at will. */
  megabytes: number;
  /** Open files, sockets and threads. */
  handles: number;
  cpuSeconds: number;
}

export interface Trend {
  process: string;
  /** The medians of the run's second and last third. The first is for warming up. */
  megabytes: [number, number];
  handles: [number, number];
  flat: boolean;
}

/** The garbage collector moves a heap's size by about this much. */
const SLACK = { megabytes: 4, handles: 2 };
const TICKS_PER_SECOND = 100;

export function sampleProcesses(listener: Listener): Sample[] {
  return [['listener', listener] as const, ...listener.workers()].flatMap(([process, { pid }]) => {
    const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(readProc(pid, 'status'))?.[1]);
    try {
      const handles = readdirSync(`/proc/${pid}/fd`).length + field('Threads');
      const [user, system] = statOf(pid).slice(11, 13).map(Number) as [number, number];
      const megabytes = Math.round(field('RssAnon') / 102.4) / 10;
      return { process, pid, megabytes, handles, cpuSeconds: (user + system) / TICKS_PER_SECOND };
    } catch {
      // It has just ended.
      return [];
    }
  });
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
}

/** Judges the samples of one process, taken at even intervals. One that was restarted proves nothing, and is not flat. */
export function judge(samples: Sample[]): Trend {
  const third = Math.floor(samples.length / 3);
  const medians = (measure: keyof typeof SLACK) =>
    [samples.slice(third, -third), samples.slice(-third)].map((part) =>
      median(part.map((sample) => sample[measure])),
    ) as [number, number];
  const [megabytes, handles] = [medians('megabytes'), medians('handles')];
  const flat =
    samples.every(({ pid }) => pid === samples[0]!.pid) &&
    megabytes[1] - megabytes[0] <= SLACK.megabytes &&
    handles[1] - handles[0] <= SLACK.handles;
  return { process: samples[0]!.process, megabytes, handles, flat };
}
