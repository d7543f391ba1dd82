import { KEPT_SAMPLES } from './use-live-flows';

const HEIGHT = 32;
/** A line stretches over the whole width once it has this many samples. */
const MIN_SAMPLES = KEPT_SAMPLES / 4;

/** The newest value is at the right, and the scale starts at zero. */
export function Sparkline({ values }: { values: number[] }) {
  const peak = Math.max(...values) * 1.15 || 1;
  const width = Math.max(MIN_SAMPLES, values.length) - 1;
  const left = width - (values.length - 1);
  const line = values.map((value, at) => `${left + at},${(HEIGHT * (1 - value / peak)).toFixed(1)}`).join(' ');
  return (
    <svg
      aria-hidden
      viewBox={`0 0 ${width} ${HEIGHT}`}
      preserveAspectRatio="none"
      className="h-8 w-full overflow-visible border-b"
    >
      {values.some((value) => value > 0) && (
        <>
          <polygon points={`${left},${HEIGHT} ${line} ${width},${HEIGHT}`} className="fill-accent/10" />
          <polyline
            points={line}
            strokeWidth={1.5}
            strokeLinejoin="round"
            vectorEffect="non-scaling-stroke"
            className="fill-none stroke-accent"
          />
        </>
      )}
    </svg>
  );
}
