'use client';

import { useState } from 'react';
import { formatBytes, formatDuration, formatRate } from '@/components/format';
import { roundCeiling } from './scale';
import { TimeAxis } from './time-axis';

const formats = { rate: formatRate, duration: formatDuration, bytes: formatBytes };
const SIZE = 1000;

interface Props {
  title: string;
  unit: keyof typeof formats;
  atMs: number[];
  /** Null where nothing was measured, which breaks the line. */
  values: (number | null)[];
}

/** The indexes of each unbroken run of values. */
function runsOf(values: Props['values']): number[][] {
  const runs: number[][] = [];
  values.forEach((value, at) => {
    if (value !== null) (values[at - 1] == null ? runs[runs.push([]) - 1]! : runs.at(-1)!).push(at);
  });
  return runs;
}

export function TimeChart({ title, unit, atMs, values }: Props) {
  const [pointed, setPointed] = useState<number>();
  const format = formats[unit];
  const withUnit = (value: number) => `${format(value)}${unit === 'rate' ? ' rows/s' : ''}`;
  const runs = runsOf(values);
  const peak = Math.max(0, ...values.map((value) => value ?? 0));
  const ceiling = roundCeiling(peak);
  const last = values.length - 1;
  const x = (at: number) => ((SIZE * at) / last).toFixed(1);
  const line = (run: number[]) =>
    run.map((at) => `${x(at)},${(SIZE * (1 - values[at]! / ceiling)).toFixed(1)}`).join('L');
  const value = pointed === undefined ? null : (values[pointed] ?? null);

  return (
    <figure className="panel min-w-0 px-4 pt-3 pb-2">
      <figcaption className="mb-4 flex items-baseline justify-between gap-3">
        <span className="font-medium">{title}</span>
        <span className="text-xs text-muted tabular-nums">
          {pointed === undefined
            ? runs.length > 0 && 'Peak '
            : `${new Date(atMs[pointed]!).toISOString().slice(5, 19).replace('T', ' ')} UTC · `}
          <span className="font-medium text-ink">
            {pointed === undefined
              ? runs.length > 0 && withUnit(peak)
              : value === null
                ? 'Not measured'
                : withUnit(value)}
          </span>
        </span>
      </figcaption>
      <div className="flex gap-2">
        <div
          aria-hidden
          className="-mt-2 flex h-28 min-w-11 flex-col justify-between text-right text-[11px]/4 whitespace-nowrap text-muted tabular-nums"
        >
          {runs.length > 0 &&
            [ceiling, ceiling / 2, 0].map((mark) => <span key={mark}>{mark === 0 ? 0 : format(mark)}</span>)}
        </div>
        <div className="min-w-0 flex-1">
          <div
            className="relative h-24"
            onPointerLeave={() => setPointed(undefined)}
            onPointerMove={({ clientX, currentTarget }) => {
              const { left, width } = currentTarget.getBoundingClientRect();
              setPointed(Math.min(last, Math.max(0, Math.round((last * (clientX - left)) / width))));
            }}
          >
            <svg
              aria-hidden
              viewBox={`0 0 ${SIZE} ${SIZE}`}
              preserveAspectRatio="none"
              className="size-full overflow-visible *:[vector-effect:non-scaling-stroke]"
            >
              <path d={`M0,0H${SIZE}M0,${SIZE / 2}H${SIZE}M0,${SIZE}H${SIZE}`} className="stroke-line" />
              <path
                d={runs.map((run) => `M${x(run[0]!)},${SIZE}L${line(run)}V${SIZE}Z`).join('')}
                className="fill-accent/10"
              />
              <path
                d={runs.map((run) => `M${line(run)}h0`).join('')}
                strokeWidth={1.5}
                strokeLinejoin="round"
                strokeLinecap="round"
                className="fill-none stroke-accent"
              />
              {pointed !== undefined && <path d={`M${x(pointed)},0V${SIZE}`} className="stroke-line-strong" />}
            </svg>
            {runs.length === 0 && (
              <p className="absolute inset-0 m-auto size-fit bg-surface px-2 text-xs text-muted">
                Nothing measured in this time
              </p>
            )}
          </div>
          <TimeAxis fromMs={atMs[0]!} toMs={atMs[last]!} />
        </div>
      </div>
    </figure>
  );
}
