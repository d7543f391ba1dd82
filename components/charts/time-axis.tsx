import { timeTicks } from './scale';

export function TimeAxis({ fromMs, toMs, most = 5 }: { fromMs: number; toMs: number; most?: number }) {
  return (
    <div aria-hidden className="relative mt-1 h-4 text-[11px]/4 text-muted tabular-nums">
      {timeTicks(fromMs, toMs, most).map(({ label, at }) => (
        <span
          key={at}
          className="absolute"
          style={{ left: `${100 * at}%`, translate: at > 0.95 ? '-100%' : at < 0.05 ? '0' : '-50%' }}
        >
          {label}
        </span>
      ))}
    </div>
  );
}
