/** One figure, usually a ratio to a peer that ran in the same run. */
export interface Result {
  name: string;
  value: number;
  /** `x` for a ratio. */
  unit: string;
  target?: { atLeast: number } | { atMost: number };
  /** The measurements behind it. */
  detail: string;
}

export interface Bench {
  /** Scales a workload's size by `--scale`. */
  sized(count: number): number;
  report(result: Result): void;
  say(message: string): void;
  /** Runs when the suite ends, the last first. */
  onEnd(cleanUp: () => Promise<unknown>): void;
  /** Whether `--only` lets this part of a suite run. */
  wants(part: string): boolean;
}

/** The default export of each file in bench/suites. It throws if the delivered data is wrong. */
export type Suite = (bench: Bench) => Promise<void>;

/** No worker may take more than 150 MB. */
export function memoryResult(name: string, megabytes: number, detail = 'the peak of the worker'): Result {
  return { name: `${name}: memory`, value: megabytes, unit: 'MB', target: { atMost: 150 }, detail };
}
